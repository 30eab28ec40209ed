"""The typeface and colours of every picture and page, and text that the typeface can show."""

import unicodedata
from functools import cache
from importlib.resources import files
from itertools import groupby

from reportlab.pdfbase.ttfonts import TTFontFile

from embryonode.domain import wording

REGULAR, BOLD = "SourceSansPro-Regular", "SourceSansPro-Semibold"

INK, MUTED, RULE, SHADE = "#1b2430", "#55606e", "#cfd5dc", "#f1f3f5"
ACCENT = "#17456b"
CAUTION, CAUTION_SHADE = "#7a4a00", "#fff3d6"
SIGNED_SHADE = "#e4eef7"
BACKDROP = "#11161c"
# Okabe and Ito's orange and blue, which differ in every common kind of colour blindness.
FOR, AGAINST = "#e69f00", "#0072b2"


def font_file(name: str) -> str:
    return str(files("font_source_sans_pro") / "files" / f"{name}.ttf")


def legible(text: str) -> str:
    """One line. What the typeface lacks is spelt out by code point, never dropped or guessed."""
    line = unicodedata.normalize("NFC", wording.printable(text))
    return "".join(
        "".join(run) if known else f"[{' '.join(f'U+{ord(each):04X}' for each in run)}]"
        for known, run in groupby(line, _characters().__contains__)
    )


def can_print(text: str) -> bool:
    return _characters().issuperset(unicodedata.normalize("NFC", text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


@cache
def _characters() -> frozenset[str]:
    regular, bold = (TTFontFile(font_file(name)).charToGlyph for name in (REGULAR, BOLD))
    return frozenset(map(chr, regular.keys() & bold.keys()))
