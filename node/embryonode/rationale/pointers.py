"""Points to the pages of the clinic's own documents that bear on an embryo's results.

Only a title and a place leave this module. A document's words may be licensed, and may hold
instructions, so they reach neither a report nor a language model.
"""

from collections.abc import Iterator, Sequence

from embryonode.rationale.corpus import Passage
from embryonode.rationale.guidelines import Guidelines
from embryonode.rationale.phrases import Case
from embryonode.rationale.statements import Statement

RELEVANCE_FLOOR = 0.55
"""A local default: the least cosine between a subject and an excerpt."""
MOST_POINTERS = 2

_FLAG_SUBJECTS = {
    "direct-cleavage": "Embryos with direct cleavage, an abnormal division into three cells",
}
_CLEAVAGE = "Assessing and grading a cleavage-stage embryo on day {} by its number of cells"
_STAGE_SUBJECTS = {
    "1-cell": "Assessing a zygote and its pronuclei at the fertilisation check on day 1",
    **dict.fromkeys(("2-cell", "3-cell", "4-cell"), _CLEAVAGE.format(2)),
    **dict.fromkeys(("5-7-cell", "8+-cell"), _CLEAVAGE.format(3)),
    "morula": "Assessing a morula and its compaction on day 4",
    "early-blastocyst": "Assessing an early blastocyst whose cavity has started to form",
    "blastocyst": "Grading a blastocyst by expansion, inner cell mass and trophectoderm",
}


def subjects(case: Case) -> Iterator[str]:
    """What a reader would look up, the weightiest first."""
    if not (stage := case.reported("stage")) or stage.value == "empty":
        return
    yield from (subject for code, subject in _FLAG_SUBJECTS.items() if case.reported(code))
    if case.specimen.facts.pronuclei not in (None, 2):
        yield "Abnormally fertilised zygotes, with one or three pronuclei (1PN, 3PN)"
    yield _STAGE_SUBJECTS[str(stage.value)]
    if any(map(case.reported, ("t2", "t4", "t8", "tM", "tB"))):
        yield "Time-lapse morphokinetics: the timing of embryo cell divisions and blastulation"


def see_also(case: Case, guidelines: Guidelines, stages: Sequence[str]) -> Iterator[Statement]:
    pointers: dict[str, Passage] = {}
    for subject in subjects(case):
        # A flag is about the embryo's past, so the stage that it has reached does not limit it.
        now = stages if subject in _STAGE_SUBJECTS.values() else ()
        for passage, similarity in guidelines.own(subject, 1, now):
            if similarity >= RELEVANCE_FLOOR:
                pointers[passage.id] = Passage(text=passage.id, citation=passage.citation)
        if len(pointers) == MOST_POINTERS:
            break
    if pointers:
        places = "; ".join(f"{each.text} [{each.citation.id}]" for each in pointers.values())
        yield Statement(f"See also: {places}.", passages=tuple(pointers.values()))
