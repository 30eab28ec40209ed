"""File names as text."""

from unicodedata import normalize


def printable(text: str) -> str:
    """A name may hold a terminal's control codes, and bytes that are no text at all."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else "?" for each in text)


def folded(name: str) -> str:
    """Windows ignores letter case, and macOS stores an accent apart from its letter."""
    return normalize("NFC", name).casefold()


def dicom_label(name: str) -> str:
    """As a DICOM LO: 64 bytes without a backslash."""
    text = printable(normalize("NFC", name)).replace("\\", "/")
    return text.encode()[:64].decode(errors="ignore")
