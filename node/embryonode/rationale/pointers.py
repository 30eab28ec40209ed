"""Points to the pages of the clinic's own documents that bear on an embryo's results.

Only a title and a place leave this module. A document's words may be licensed, and may hold
instructions, so they reach neither a report nor a language model.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embryonode.domain.consensus import MEDIANS
from embryonode.rationale.corpus import Passage
from embryonode.rationale.guidelines import Guidelines
from embryonode.rationale.phrases import Case
from embryonode.rationale.statements import Statement

RELEVANCE_FLOOR = 0.45
"""A local default: the least cosine between a subject and an excerpt."""
MOST_POINTERS = 2
_CANDIDATES = 10


class _Subject(NamedTuple):
    query: str
    words: str
    """An excerpt must also match this: to the encoder, biopsy is as near as grading."""


_ASSESSING = r"\b(grad(e|ing)|scor(e|ing)|assess|rank|classif|gardner|quality|count)"
_ZYGOTE = _Subject("Fertilisation check: the number of pronuclei on day 1", r"pronucle|\dPN")
_ABNORMAL_ZYGOTE = _Subject(
    "Abnormally fertilised zygotes, with one or three pronuclei (1PN, 3PN)",
    r"[013]PN|abnormal|(one|three|single) pronucle|(mono|tri)pronucle",
)
_DIRECT_CLEAVAGE = _Subject(
    "Embryos with direct cleavage, an abnormal division into three cells",
    r"direct|abnormal|irregular|trichotom|tripolar",
)
_TIMINGS = _Subject(
    "Time-lapse annotation of embryo morphokinetics: t2, t4, t8, tSB, tB",
    r"kinetic|timing|\bt([2-8]|M|S?B|EB)\b",
)
_CLEAVAGE = "Assessing and grading a cleavage-stage embryo on day {} by its number of cells"
_BY_STAGE = {
    "1-cell": _ZYGOTE,
    **dict.fromkeys(("2-cell", "3-cell", "4-cell"), _Subject(_CLEAVAGE.format(2), _ASSESSING)),
    **dict.fromkeys(("5-7-cell", "8+-cell"), _Subject(_CLEAVAGE.format(3), _ASSESSING)),
    "morula": _Subject("Assessing a morula and its compaction on day 4", r"morula|compact"),
    "early-blastocyst": _Subject("Assessing and grading an early blastocyst", _ASSESSING),
    "blastocyst": _Subject(
        "Grading a blastocyst: Gardner score of expansion, inner cell mass and trophectoderm",
        _ASSESSING,
    ),
}


def see_also(case: Case, guidelines: Guidelines, stages: Sequence[str]) -> Iterator[Statement]:
    pointers: dict[str, Passage] = {}
    for subject, at in _subjects(case, stages):
        for passage, similarity in guidelines.own(subject.query, _CANDIDATES, at):
            if similarity >= RELEVANCE_FLOOR and re.search(subject.words, passage.text, re.I):
                pointers[passage.id] = Passage(text=passage.id, citation=passage.citation)
                break
        if len(pointers) == MOST_POINTERS:
            break
    if pointers:
        places = "; ".join(f"{each.text} [{each.citation.id}]" for each in pointers.values())
        yield Statement(f"See also: {places}.", passages=tuple(pointers.values()))


def _subjects(case: Case, stages: Sequence[str]) -> Iterator[tuple[_Subject, Sequence[str]]]:
    """What a reader would look up, the weightiest first, each with the stages that it is about."""
    if not (stage := case.reported("stage")) or stage.value == "empty":
        return
    if case.reported("direct-cleavage"):
        yield _DIRECT_CLEAVAGE, ()
    if case.specimen.facts.pronuclei not in (None, 2):
        yield _ABNORMAL_ZYGOTE, ("1-cell",)
    yield _BY_STAGE[str(stage.value)], stages
    if any(map(case.reported, MEDIANS)):
        yield _TIMINGS, stages
