"""The laboratory's entries as people type them: 2PN, Euploid, yes, 10%."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from unicodedata import normalize

from embryonode.sdk import Facts

_FRAGMENTATION_BANDS = ((0, 10), (10, 25), (25, 100))
"""The 2025 Istanbul consensus's, in percent."""
_BLANK = {"", "na", "nd", "unknown", "notchecked", "notassessed", "notdone", "notentered"}
_NUMBER = r"(\d{1,3}(?:[.,]\d{1,2}|\.\d+)?(?:e[+-]\d\d)?) ?%?"

# The first spelling of each value is the one that messages and the node's own documents use.
_GENETIC_TESTS: Mapping[object, str] = {
    "euploid": "euploid, eup, normal",
    "mosaic": "mosaic, mos, low mosaic, high mosaic, low level mosaic, high level mosaic",
    "aneuploid": "aneuploid, aneup, abnormal, complex aneuploid, segmental aneuploid, chaotic",
    "no-result": "no result, inconclusive, no diagnosis, no call, failed, pending",
    None: "not tested, untested, not biopsied, no biopsy, none",
}
_FATES: Mapping[object, str] = {
    "culture": "culture, in culture, cultured, culturing, ongoing, thawed, warmed",
    "frozen": "frozen, freeze, vitrified, vitrify, cryo, cryopreserved",
    "transferred": "transferred, transfered, transfer, fresh transfer, ET, FET",
    "discarded": "discarded, discard, disposed",
    "excluded": "excluded, exclude, avoid, do not use",
}
_YES, _NO = "yes, y, true, 1", "no, n, false, 0"
_CELL_SIZES: Mapping[object, str] = {
    True: f"{_YES}, stage specific, stage appropriate",
    False: f"{_NO}, not stage specific, non stage specific",
}
_MULTINUCLEATION: Mapping[object, str] = {
    True: f"{_YES}, present, seen, multinucleated, MN, MNB",
    False: f"{_NO}, absent, none, not seen",
}


def read_facts(typed: Mapping[str, str]) -> Facts:
    """From texts keyed by field. A `ValueError` names the field, the text and what to write."""
    values = {}
    for field, read in _READERS.items():
        text = " ".join(normalize("NFKC", typed.get(field, "")).casefold().split())
        if _letters(text) not in _BLANK or "+" in text:
            try:
                values[field] = read(text)
            except ValueError as error:
                raise ValueError(f"{field} is {typed[field]!r}. {error}") from None
    return Facts.model_validate(values)


def typed_facts(facts: Facts) -> dict[str, str]:
    """Texts that `read_facts` reads back as the same facts."""
    return {
        field: ("yes" if value else "no") if isinstance(value, bool) else _spelt(field, value)
        for field, value in facts.model_dump(exclude_none=True).items()
    }


def _spelt(field: str, value: float | str) -> str:
    if field == "fragmentation_percent":
        return f"{value:.6f}".rstrip("0").rstrip(".") + "%"
    return f"{value}PN" if field == "pronuclei" else str(value)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _one_of(spellings: Mapping[object, str], text: str) -> object:
    # A spreadsheet writes 1 as 1.0. Any other sign, such as a question mark, means something.
    text = re.sub(r"^([01])[.,]0+$", r"\1", text)
    word = _letters(text) if re.fullmatch(r"\w[\w ().-]*", text) else ""
    for value, words in spellings.items():
        if word in map(_letters, words.split(",")):
            return value
    *usual, last = (words.split(",")[0] for value, words in spellings.items() if value is not None)
    raise ValueError(f"Write {', '.join(usual)} or {last}.")


def _pronuclei(text: str) -> float:
    if _letters(text) in ("pnnotobserved", "notobserved", "nopn"):
        return 0
    # Polar bodies are often noted beside them, as in "2PN 2PB".
    bare = re.sub(r"[ ,/+]*\d ?pbs?|pns?|pronucle(?:i|us)|(?<=\d)-(?=pn)| ", "", text)
    if bare in (">2", ">=3", "≥3", "3+"):
        return 3
    if bare == ">3":
        return 4
    if bare in ("2.1", "2,1"):
        return 2.1
    if found := re.fullmatch(r"(\d)(?:[.,]0+)?", bare):
        return int(found[1])
    raise ValueError("Write the number of pronuclei, as in 2PN.")


def _fragmentation(text: str) -> float:
    if text == "none":
        return 0
    if found := re.fullmatch(_NUMBER, text):
        percent = _decimal(found[1])
        if 0 < percent < 1 and "%" not in text:
            raise ValueError(f"Write {percent * 100:g}% or {percent:g}%.")
        if percent <= 100:
            return percent
    elif found := re.fullmatch(rf"{_NUMBER} ?(?:[-\u2013]|to) ?{_NUMBER}", text):
        return _middle(_decimal(found[1]), _decimal(found[2]))
    elif found := re.fullmatch(rf"([<>]) ?{_NUMBER}", text):
        bound = _decimal(found[2])
        return _middle(0, bound) if found[1] == "<" else _middle(bound, 100)
    raise ValueError("Write a percentage, as in 10%, or a band, as in <10% or 10-25%.")


def _middle(low: float, high: float) -> float:
    """A range that lies in one band grades as any number in it would."""
    if not any(start <= low < high <= end for start, end in _FRAGMENTATION_BANDS):
        raise ValueError("Write one number, or a range within <10%, 10-25% or >25%.")
    return (low + high) / 2


def _decimal(digits: str) -> float:
    return float(digits.replace(",", "."))


_READERS: Mapping[str, Callable[[str], object]] = {
    "pronuclei": _pronuclei,
    "genetic_test": partial(_one_of, _GENETIC_TESTS),
    "fate": partial(_one_of, _FATES),
    "fragmentation_percent": _fragmentation,
    "stage_specific_cell_size": partial(_one_of, _CELL_SIZES),
    "multinucleation": partial(_one_of, _MULTINUCLEATION),
}
