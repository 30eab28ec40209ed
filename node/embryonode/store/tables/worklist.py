"""One small row for each embryo, so that sorting and searching them all opens no document.

It is derived, and may be emptied at any time. No job writes it: a row says what its embryo's state
was when it was made, and `Worklist.stale` finds those that have been overtaken.
"""

import re
import unicodedata
from enum import StrEnum

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

# Letters that Unicode does not take apart, as people type them on a keyboard without them.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "\N{MODIFIER LETTER APOSTROPHE}": ""}
)


class Standing(StrEnum):
    """What an embryo needs, the most pressing first."""

    HELD = "held"
    FAILED = "failed"
    UNSIGNED = "unsigned"
    WAITING = "waiting"
    """For its first analysis."""
    SIGNED = "signed"
    NO_EMBRYO = "no-embryo"
    RETRACTED = "retracted"
    MERGED = "merged"
    DISCARDED = "discarded"


worklist = sa.Table(
    "worklist",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True, autoincrement=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # That of its newest report, or 0.
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("last_received_at", Instant, nullable=False),
    sa.Column("cohort_id", Id, index=True),
    sa.Column("standing", sa.Text, nullable=False),
    sa.Column("uncertain", sa.Boolean, nullable=False),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("identifier", sa.Text, nullable=False),
    sa.Column("patient_name", sa.Text, nullable=False),
    sa.Column("patient_id", sa.Text, nullable=False),
    # All that it can be found by, through `search_words`.
    sa.Column("words", sa.Text, nullable=False),
)


def search_words(text: str) -> list[str]:
    """Without case, accents or punctuation: "O'Néil" is found by "oneil", and "M-47" by "m47"."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    words = re.split(r"[\s^=,;]+", folded.translate(_PLAIN))
    return list(filter(None, ("".join(filter(str.isalnum, word)) for word in words)))
