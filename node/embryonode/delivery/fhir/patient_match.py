"""Whether the patient whom an identifier finds is the one whom the images name."""

import re
import unicodedata

from embryonode.domain.embryo import Patient
from embryonode.report.fhir.addresses import Json

# Letters that Unicode does not split into a base and an accent, as ASCII systems spell them.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"}
)


def disagreement(patient: Patient, charted: Json) -> str | None:
    """What differs, in words that name nobody. A fact that either side lacks cannot differ."""
    # FHIR allows a year, or a year and month, alone.
    born = charted.get("birthDate", "")
    if patient.birth_date and not patient.birth_date.isoformat().startswith(born):
        return "birth date"
    # A DICOM name has up to three spellings: alphabetic, ideographic and phonetic.
    ours = [spelling for spelling in patient.name.split("=") if _words(spelling)]
    theirs = [name for name in charted.get("name", []) if _all_words(name)]
    if ours and theirs and not any(_agrees(one, other) for one in ours for other in theirs):
        return "name"
    return None


def _agrees(dicom_name: str, fhir_name: Json) -> bool:
    family, *rest = dicom_name.split("^")
    family_words, given = _words(family), _words(" ".join(rest[:2]))
    their_family = _words(fhir_name.get("family", ""))
    their_given = _words(" ".join(fhir_name.get("given", [])))
    if family_words and given and their_family and their_given:
        return "".join(family_words) == "".join(their_family) and _same_given(given, their_given)
    # One side does not say which word is which, or has only a part of the name.
    ours, theirs = family_words + given, _all_words(fhir_name)
    shorter, longer = sorted((set(ours), set(theirs)), key=len)
    return shorter <= longer or "".join(ours) == "".join(theirs)


def _same_given(ours: list[str], theirs: list[str]) -> bool:
    """The first names are equal, and the middle ones missing, equal or initials."""
    if "".join(ours) == "".join(theirs):
        return True
    shorter, longer = sorted((ours, theirs), key=len)
    return ours[0] == theirs[0] and all(
        any(one in (other, other[0]) or other == one[0] for other in longer[1:])
        for one in shorter[1:]
    )


def _all_words(fhir_name: Json) -> list[str]:
    parts = " ".join([fhir_name.get("family", ""), *fhir_name.get("given", [])])
    return _words(parts) or _words(fhir_name.get("text", ""))


def _words(text: str) -> list[str]:
    """Without case, punctuation and the accents of Latin, Greek and Cyrillic."""
    decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    bare = re.sub("[\u0300-\u036f'\u2019]", "", decomposed)
    # Other scripts' marks are vowels or voicing, and tell names apart.
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in bare).split()
