"""Between the review panel's fields and `Changes`."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import ValidationError
from starlette.datastructures import FormData

from embryonode.domain.blinding import is_grade
from embryonode.domain.case import Case
from embryonode.domain.editing import MORPHOLOGY
from embryonode.domain.following import FORECASTS
from embryonode.domain.review import MAX_COMMENT_LENGTH, Changes, ReviewError
from embryonode.intake.typed_facts import read_facts, typed_facts
from embryonode.sdk import Facts
from embryonode.sdk.standard import GARDNER_PARTS


class Fact(NamedTuple):
    label: str
    options: Mapping[str, str]
    """Labels by the text that `read_facts` reads. Without any, it is typed."""


_COUNTS = ("0PN", "1PN", "2PN", "2.1PN", "3PN", "4PN")
FACTS = {
    "pronuclei": Fact("Pronuclei", {each: each for each in _COUNTS}),
    "genetic_test": Fact(
        "Genetic test",
        {
            "euploid": "Euploid",
            "mosaic": "Mosaic",
            "aneuploid": "Aneuploid",
            "no-result": "No result",
        },
    ),
    "fate": Fact(
        "Decision",
        {"culture": "Keep in culture", "transferred": "Transfer", "frozen": "Freeze"}
        | {"discarded": "Discard", "excluded": "Exclude from ranking"},
    ),
    "fragmentation_percent": Fact("Fragmentation", {}),
    "stage_specific_cell_size": Fact(
        "Cell size", {"yes": "Stage-specific", "no": "Not stage-specific"}
    ),
    "multinucleation": Fact("Multinucleation", {"yes": "Seen", "no": "None"}),
}


def changes_in(form: FormData) -> tuple[Changes, ReviewError | None]:
    """All that can be read, and the first fault in the rest. An empty field changes nothing."""
    texts = {name: str(text).strip() for name, text in form.items()}
    values = {
        name[6:]: text[:64] for name, text in texts.items() if name.startswith("value.") and text
    }
    facts, cleared, fault = Facts(), [], None
    for name, fact in FACTS.items():
        # Only what the person changed, so that a newer entry of the laboratory's is not put back.
        if (text := texts.get(name, "")) != texts.get(f"was.{name}", ""):
            try:
                read = read_facts({name: text[:64]})
            except ValueError as error:
                fault = ReviewError(str(error).replace(name, fact.label, 1), name)
            else:
                facts = facts.updated(read)
                cleared += [name] if read == Facts() else []
    comment = texts.get("comment", "").replace("\r\n", "\n")
    if len(comment) > MAX_COMMENT_LENGTH:
        fault = ReviewError(f"A comment may have {MAX_COMMENT_LENGTH:,} characters.", "comment")
    try:
        changes = Changes(
            values={**values},
            removed=tuple(map(str, form.getlist("removed"))),
            facts=facts,
            cleared_facts=tuple(cleared),
            comment=comment[:MAX_COMMENT_LENGTH],
        )
    except ValidationError:
        raise ReviewError("That is more findings than an embryo can have.") from None
    return changes, fault


def without_grades(changes: Changes) -> Changes:
    """A saved grade ends blind mode, and arrow keys pass over grades that nobody meant."""
    facts = changes.facts.model_copy(update=dict.fromkeys(MORPHOLOGY))
    cleared = tuple(name for name in changes.cleared_facts if name not in MORPHOLOGY)
    left = changes.without([*filter(is_grade, changes.values)])
    return left.model_copy(update={"facts": facts, "cleared_facts": cleared})


def signed_just_now(case: Case) -> Changes:
    """Whoever comes back to enter a decision must not sign the machine's grade over their own."""
    earlier = case.signed_earlier
    if not (earlier and earlier.holds and (review := earlier.report.review)):
        return Changes()
    signed, known = earlier.report.analysis, {each.code: each for each in case.definitions}
    actions = {
        each.code: each.action
        for each in review.verdicts
        if each.code in known.keys() - FORECASTS and (is_grade(each.code) or each.code == "stage")
    }
    values = {
        code: found.value
        for code, action in actions.items()
        if (found := signed.finding(code)) and found.value is not None
        if known[code].choices or action != "confirmed"
    }
    # What was withheld because it rested on a changed value was not removed by a person.
    removed = tuple(code for code in actions if signed.finding(code) is None)
    changes = Changes(values=values, removed=removed)
    return changes.without(GARDNER_PARTS) if "gardner" in values else changes


def fact_texts(facts: Facts, changes: Changes) -> dict[str, str]:
    kept = {k: text for k, text in typed_facts(facts).items() if k not in changes.cleared_facts}
    return kept | typed_facts(changes.facts)
