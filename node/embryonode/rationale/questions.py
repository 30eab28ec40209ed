"""Bridges how embryologists ask and how guidelines are written, which the encoder cannot."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from embryonode.rationale.retrieval import Hit

_SHORTHAND = {
    r"blastomeres?": "cells",
    r"(\d+)c": r"\1 cells",
    r"blasts?|bc?l": "blastocyst",
    r"blastocoele?|blastocele": "cavity",
    r"troph(ecto)?|trophoblast": "trophectoderm",
    r"eggs?": "oocyte",
    r"zp|shell": "zona",
    r"fert": "fertilisation",
    r"frags?|debris": "fragmentation",
    r"pns?": "pronuclei",
    r"mnb?": "multinucleation",
    r"dc[12]?|duc": "direct cleavage",
    r"rc": "reverse cleavage",
    r"ai|software|algorithms?": "artificial intelligence",
    r"tl[imst]?|embryoscope|geri|miri": "time-lapse incubator",
    r"rct": "randomised trial",
    r"kpis?": "performance indicators",
    r"(morpho)?kinetics?": "timings",
    r"injection": "ICSI",
    r"mitosis": "division",
    r"d([1-7])": r"day \1",
    r"[1-6][abc]{2}": r"Gardner grade \g<0>",
    r"uneven|asymmetric(al)?": "unequal size",
    r"(bi|multi)nucleated": "multinucleation nuclei",
    r"merg(e|ed|ing)": "fuse",
    r"split(s|ting)?": "divide",
}
_NUMBERS = {
    word: str(number)
    for number, word in enumerate(("one", "two", "three", "four", "five", "six", "seven"), 1)
} | {"eight": "8"}
_GRAMMAR = re.compile(
    r"a|an|and|are|at|be|by|can|do|does|for|from|how|i|if|in|is|it|its|my|of|on|or|our|should|"
    r"that|the|there|to|we|what|when|which|with"
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")
_STEM_LETTERS = 6
_WEIGHT_OF_WORDS = 0.4


def spelt_out(question: str) -> str:
    for short, full in _SHORTHAND.items():
        question = re.sub(rf"\b(?:{short})\b", full, question, flags=re.I)
    return question


def by_meaning_and_words(question: str, hits: Sequence[Hit]) -> list[Hit]:
    """Shared rare words count too: to the encoder, day 3 and day 5 are much the same."""
    asked, held = _terms(question), [_terms(spelt_out(hit.passage.searched)) for hit in hits]
    counts = Counter(term for terms in held for term in terms & asked)
    rarity = {term: math.log(1 + len(hits) / count) for term, count in counts.items()}
    whole = sum(rarity.values()) or 1
    scores = [
        hit.similarity + _WEIGHT_OF_WORDS * sum(rarity[term] for term in terms & asked) / whole
        for hit, terms in zip(hits, held, strict=True)
    ]
    return [hit for _, hit in sorted(zip(scores, hits, strict=True), key=lambda pair: -pair[0])]


def _terms(text: str) -> set[str]:
    """Stems, and pairs that tie a number or a grade to its neighbour."""
    words = [_NUMBERS.get(word, word) for word in re.findall(r"\w+", text.lower())]
    stems = [_ENDING.sub("", w)[:_STEM_LETTERS] for w in words if not _GRAMMAR.fullmatch(w)]
    return {*stems, *(f"{a} {b}" for a, b in pairwise(stems) if 1 in (len(a), len(b)))}
