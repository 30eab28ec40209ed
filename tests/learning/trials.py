"""Contests between two models, spelt with a letter for each answer."""

from embryonode.learning.contest import Trial
from embryonode.sdk import Finding

OTHER = {"g": "p", "p": "g"}
SIGNED, NOTHING = "gp" * 15, "-" * 30
GOOD = "pg" * 2 + "gp" * 13


def said(letter, code="quality"):
    """A capital is sure, and a dash withheld."""
    if letter == "-":
        return Finding(code=code, withheld="Unfamiliar.")
    value, others = letter.lower(), () if letter.isupper() else (OTHER[letter],)
    return Finding(code=code, value=value, confidence=0.7 if others else 0.95, alternatives=others)


def trials(signed, live, candidate, code="quality", patients=1000):
    rows = enumerate(zip(signed, live, candidate, strict=True))
    return [Trial(f"P{n % patients}", code, s, said(a), said(b)) for n, (s, a, b) in rows]
