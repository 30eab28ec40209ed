"""What the model is asked, and the grammar that it answers under."""

import json
import re
from typing import Any

SPARE_TOKENS = 30
"""How much longer than the note its sentence may be."""

_TASK = (
    "Rewrite each laboratory note as plain, complete English. Keep every number, grade and doubt. "
    "Add nothing."
)
_EXAMPLES = {
    "Stage: 3 cells at 37 h (confidence 92%).": (
        "At 37 h the embryo has 3 cells, with 92% confidence."
    ),
    "Gardner grade: 5BA (confidence 48%); uncertain, possibly expansion 4/6 or TE B.": (
        "The Gardner grade is 5BA, with 48% confidence, but this is uncertain: the expansion "
        "could also be 4 or 6, and the TE could also be B."
    ),
    "Later than the consensus median after IVF: t2 30 h (median 27), t8 66 h (median 58).": (
        "The timing is later than the consensus median after IVF: t2 at 30 h (median 27) and t8 "
        "at 66 h (median 58)."
    ),
    "Stage: morula at 95 h (confidence 55%); uncertain, possibly early blastocyst.": (
        "At 95 h the embryo is a morula, with 55% confidence, but this is uncertain: it could "
        "also be an early blastocyst."
    ),
    "The stage is behind the consensus median of 57 h to 8 cells after ICSI.": (
        "The embryo's stage is behind the consensus median of 57 h to reach 8 cells after ICSI."
    ),
    "Stage: 2 cells (confidence 61%); uncertain, possibly 1 cell or 3 cells.": (
        "The embryo has 2 cells, with 61% confidence, but this is uncertain: it could also have "
        "1 cell or 3 cells."
    ),
    "Gardner grade: 3BC (confidence 86%).": "The Gardner grade is 3BC, with 86% confidence.",
    "Blastocyst quality: poor (confidence 90%).": (
        "The blastocyst is of poor quality, with 90% confidence."
    ),
}


def messages(note: str) -> list[Any]:
    """There is no system message, which some models' chat templates refuse."""
    turns = [turn for example in _EXAMPLES.items() for turn in example]
    turns = [f"{_TASK}\n\n{turns[0]}", *turns[1:], note]
    return [
        {"role": "assistant" if index % 2 else "user", "content": turn}
        for index, turn in enumerate(turns)
    ]


def grammar(note: str) -> str:
    """GBNF for one line of prose in any words, but with no number that the note lacks."""
    figures = sorted(set(re.findall(r"[\w\N{EN DASH}]*\d[\w\N{EN DASH}%]*", note)))
    choices = "".join(f" | {json.dumps(each, ensure_ascii=False)}" for each in figures)
    return "\n".join(
        [
            'root ::= [A-Z] [a-z]* (gap word)+ ")"? "."',
            'gap ::= ")"? [,;:.]? " " "("? | "/"',
            f"word ::= [A-Za-z] [A-Za-z']*{choices}",
        ]
    )
