"""Reads what a sentence claims. It knows a small English, and cannot read anything else.

That English has no negation, no adjective of its own, and no way to predict or advise. Every word
of a sentence must have a place in it, so there is no list of forbidden words to keep complete.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from embryonode.domain.consensus import MEDIANS
from embryonode.sdk.standard import STAGE

LONGEST_SENTENCE = 400
EVENTS = {
    "2 cells": "t2",
    "4 cells": "t4",
    "8 cells": "t8",
    "morula": "tM",
    "full blastocyst": "tB",
}


class Claim(NamedTuple):
    subject: str
    """A finding's code, where it is about one."""
    relation: str
    value: str


_PARTS = {
    "expansion": "gardner-expansion",
    "ICM": "gardner-icm",
    "inner cell mass": "gardner-icm",
    "TE": "gardner-te",
    "trophectoderm": "gardner-te",
}
_VERDICTS = {
    "later than": "later",
    "behind": "later",
    "earlier than": "earlier",
    "ahead of": "earlier",
    "consistent with": "consistent",
    "in line with": "consistent",
}

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_SPAN = rf"{_NUMBER}(?:\N{{EN DASH}}{_NUMBER})?"
_HOURS = "(?:h|hours)"
_IS = "(?:is|was)"
_HAS = "(?:has|had|shows|showed)"
_EMBRYO = "(?:the|this) embryo"
_PART = f"(?:{'|'.join(_PARTS)})"

_STAGES = [choice.meaning.lower() for choice in STAGE.choices]
_CELLS = f"(?:{'|'.join(each for each in _STAGES if 'cell' in each)})"
_FORM = f"(?:{'|'.join(each for each in _STAGES if 'cell' not in each)})"
_ARTICLE = "(?:a (?=[mb])|an (?=e))"
_GRADE = "(?:[1-6](?:[ABC]{2})?|[ABC])"
_QUALITY = "(?:good|poor)"

_AT = rf"at {_NUMBER} {_HOURS}(?: (?:post|after) insemination)?"
_HEADS = {
    "stage": (
        rf"(?:the |the embryo's )?(?:developmental )?stage(?::|(?: {_AT})? {_IS}) "
        rf"{_ARTICLE}?(?P<value>{_CELLS}|{_FORM})",
        rf"{_EMBRYO} (?:{_HAS}|consists of|{_IS} at) (?P<value>{_CELLS})",
        rf"{_EMBRYO} {_IS} {_ARTICLE}(?P<value>{_FORM})",
        # Never "reached": the hour is when the stage was seen, not when it began.
        rf"{_EMBRYO} {_IS} (?:at|in) the (?P<value>{_FORM}) stage",
    ),
    "gardner": (
        rf"(?:the |the embryo's )?gardner (?:grade|(?P<part>{_PART})(?: grade)?)(?::| {_IS}) "
        rf"(?P<value>{_GRADE})",
        rf"{_EMBRYO} {_HAS} a gardner (?:grade|(?P<part>{_PART})(?: grade)?) of "
        rf"(?P<value>{_GRADE})",
    ),
    "quality": (
        rf"(?:(?:the )?blastocyst(?:'s)? quality|the quality of the blastocyst)(?::| {_IS}) "
        rf"(?P<value>{_QUALITY})",
        rf"the blastocyst (?:{_IS} of|has) (?P<value>{_QUALITY}) quality",
    ),
}
_PERCENT = r"(?:over )?[0-9]+%"
_CONFIDENCE = (
    rf" \((?:confidence {_PERCENT}|{_PERCENT} confidence)\)"
    rf"|,? with (?:(?:a confidence (?:level )?of|confidence) {_PERCENT}|{_PERCENT} confidence)"
    rf"|(?:\.|, and) the confidence {_IS} {_PERCENT}"
)
_UNCERTAIN = (
    r"(?:[;.] (?:however, |but )?|, (?:but|although|though) )"
    rf"(?:(?:this|it|the result) {_IS} )?uncertain(?:[,:;.]|,? (?:and|as|since))"
)
_COULD = "(?:could|may|might)(?: also)?"
_COULD_BE = rf"(?:(?:it )?{_COULD} be|(?:it is )?possibly)"
_OR = "(?:,? or |, )"
_ONE_STAGE = rf"{_ARTICLE}?(?:{_CELLS}|{_FORM})"
_MARKS = rf"{_GRADE}(?:(?:/| or ){_GRADE})*"
_OTHERS = {
    "stage": rf"{_COULD_BE} {_ONE_STAGE}(?:{_OR}{_ONE_STAGE})*"
    rf"|it {_COULD} have {_CELLS}(?:{_OR}{_CELLS})*(?: or be {_ONE_STAGE})?",
    "gardner": rf"{_COULD_BE} (?:{_GRADE}(?:{_OR}{_GRADE})*"
    rf"|{_PART} {_MARKS}(?:{_OR}{_PART} {_MARKS})*)"
    rf"|the {_PART} {_COULD} be {_MARKS}"
    rf"(?:(?:{_OR}|,? and )the {_PART}(?: {_COULD} be)? {_MARKS})*",
    "quality": rf"{_COULD_BE} (?:{_QUALITY}|of {_QUALITY} quality)",
}
_OBSERVATIONS = [
    (
        code,
        re.compile(
            rf"(?:{_AT},? )?{head}(?: {_AT})?(?:{_CONFIDENCE})?"
            rf"(?:{_UNCERTAIN} (?P<others>{_OTHERS[code]}))?"
        ),
    )
    for code, heads in _HEADS.items()
    for head in heads
]

_VERDICT = f"(?P<verdict>{'|'.join(_VERDICTS)})"
_METHOD = "(?: after (?P<method>ICSI|IVF))?"
_MEDIAN = rf"the (?P<whose>consensus )?medians?{_METHOD}"
_TIME = rf"({'|'.join(MEDIANS)})(?: at)? ({_SPAN}) {_HOURS} \(median (?:of )?({_SPAN})(?: h)?\)"
_TIMES = rf"(?P<times>{_TIME}(?:(?:,? and |, ){_TIME})*)"
_COMPARISONS = [
    re.compile(each)
    for each in (
        rf"(?:the|this|the embryo's) stage {_IS} {_VERDICT} the (?P<whose>consensus )median "
        rf"(?:time )?of (?P<median>{_SPAN}) {_HOURS} (?:to|to reach|for reaching) "
        rf"(?:a (?=[mf])|the (?=[a-z ]+ stage))?(?P<event>{'|'.join(EVENTS)})(?:(?<!s) stage)?"
        + _METHOD,
        rf"(?:the timing {_IS} )?{_VERDICT} {_MEDIAN}: {_TIMES}",
        # After a list, a verdict could be taken for the last time's alone.
        rf"{_EMBRYO} reached (?P<times>{_TIME}), (?:which {_IS} )?{_VERDICT} {_MEDIAN}",
    )
]
_CITATIONS = r"((?: \[[\w-]+\])*)\."


def parted(sentence: str) -> tuple[str, str]:
    """Its words, and the citations that end it. Both are empty if it has no full stop."""
    found = re.fullmatch(f"(.*?){_CITATIONS}", sentence)
    return (found[1], found[2]) if found else ("", "")


def read(sentence: str) -> list[Claim] | None:
    """None if it is not a sentence of that English."""
    if len(sentence) > LONGEST_SENTENCE or re.search(r"(?:^|\. )[^A-Z]", sentence):
        return None
    words, marks = parted(sentence)
    words = re.sub(r"(?:^|\. )[A-Z]|Gardner", lambda found: found[0].lower(), words)
    words = re.sub(r"\b(?:is|has) a single cell\b", "has 1 cell", words)
    words = re.sub(r"\bis (?:at|in) the ([234])-cell stage\b", r"has \1 cells", words)
    cited = [Claim("sentence", "cites", mark.strip("[]")) for mark in marks.split()]
    for code, shape in _OBSERVATIONS:
        if found := shape.fullmatch(words):
            return [*_observed(code, found), *cited]
    for shape in _COMPARISONS:
        if found := shape.fullmatch(words):
            return [*_compared(found.groupdict()), *cited]
    return None


def _observed(code: str, found: re.Match[str]) -> Iterator[Claim]:
    code = _PARTS.get(found.groupdict().get("part") or "", code)
    yield Claim(code, "is", found["value"])
    for hours in re.findall(rf"\bat ({_NUMBER}) {_HOURS}", found[0]):
        yield Claim(code, "was seen at", hours)
    for percent in re.findall(_PERCENT, found[0]):
        yield Claim(code, "has the confidence", percent)
    terms = rf"\b(?:{_PART}|{_CELLS}|{_FORM}|{_QUALITY}|{_GRADE})\b"
    for term in re.findall(terms, found["others"] or ""):
        if term in _PARTS:
            code = _PARTS[term]
        else:
            yield Claim(code, "could be", term)


def _compared(found: dict[str, str]) -> Iterator[Claim]:
    verdict = _VERDICTS[found["verdict"]]
    yield Claim("comparison", "is with", f"the {found['whose'] or ''}median")
    if found["method"]:
        yield Claim("comparison", "is for", found["method"])
    if event := found.get("event"):
        yield Claim("stage", "compares as", verdict)
        yield Claim(EVENTS[event], "has the median", found["median"])
    for code, hours, median in re.findall(_TIME, found.get("times", "")):
        yield Claim(code, "is", hours)
        yield Claim(code, "compares as", verdict)
        yield Claim(code, "has the median", median)
