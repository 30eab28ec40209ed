"""File names as text."""


def printable(text: str) -> str:
    """A name may hold a terminal's control codes, and bytes that are no text at all."""
    return "".join(each if each.isprintable() else "?" for each in text)
