"""The paragraphs, pictures and tables that pages are made of. Text given here is never markup."""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any
from xml.sax.saxutils import escape

import PIL.Image
from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, Paragraph, Table

from embryonode.rendering.style import (
    ACCENT,
    BOLD,
    CAUTION,
    INK,
    MUTED,
    REGULAR,
    RULE,
    font_file,
    legible,
)

rl_config.useA85 = 0  # It would make every picture a quarter larger.
for _name in (REGULAR, BOLD):
    registerFont(TTFont(_name, font_file(_name)))


def _style(size: float, face: str = REGULAR, colour: str = INK, **more: Any) -> ParagraphStyle:
    return ParagraphStyle(
        "", fontName=face, fontSize=size, leading=size * 1.24, textColor=HexColor(colour), **more
    )


TITLE = _style(19, BOLD, ACCENT)
NAME = _style(11.5, BOLD, alignment=2)
RIGHT = _style(9, alignment=2)
SECTION = _style(10.5, BOLD, ACCENT, spaceBefore=8, spaceAfter=3, keepWithNext=True)
LABEL = _style(10.5, BOLD, ACCENT)
BODY = _style(9)
PROSE = _style(9, spaceAfter=2)
STRONG = _style(9, BOLD)
QUIET = _style(9, colour=MUTED)
WARNING = _style(9, BOLD, CAUTION)
SIGNATURE = _style(9, BOLD, ACCENT)
CAPTION = _style(8, BOLD)
CAPTION_WARNING = _style(8, BOLD, CAUTION)
SMALL = _style(7.5, colour=MUTED, spaceAfter=1)

_UNIT_SPACE = re.compile(r"(?<=\d) (?=(h|µm)\b)")

Cell = Flowable | Sequence[Flowable] | str


def words(
    text: str,
    style: ParagraphStyle = BODY,
    *,
    lead: str = "",
    lead_colour: str = "",
    link: str = "",
) -> Paragraph:
    """`lead` comes first, in bold. `link` is the key of a section."""
    markup = escape(_UNIT_SPACE.sub("\N{NO-BREAK SPACE}", legible(text)))
    if lead:
        colour = lead_colour and f' color="{lead_colour}"'
        markup = f'<font name="{BOLD}"{colour}>{escape(legible(lead))}</font> {markup}'
    return Paragraph(f'<a href="#{link}">{markup}</a>' if link else markup, style)


def lines(*texts: tuple[str, ParagraphStyle]) -> list[Flowable]:
    """Without those that are empty."""
    return [words(text, style) for text, style in texts if text]


def jpeg(image: PIL.Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def picture(content: bytes, width: float) -> Image:
    """No taller than it is wide."""
    return Image(BytesIO(content), width, width, kind="proportional", hAlign="LEFT")


def grid(rows: Sequence[Sequence[Cell]], widths: Sequence[float], *commands: Any) -> Table:
    """Without rules or padding. A row that is taller than a page goes on to the next."""
    flush = [(f"{edge}PADDING", (0, 0), (-1, -1), 0) for edge in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    style: list[Any] = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("FONT", (0, 0), (-1, -1), REGULAR, 1),
        *flush,
    ]
    return Table([*map(list, rows)], widths, style=[*style, *commands], hAlign="LEFT", splitInRow=1)


def ruled(
    heads: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    widths: Sequence[float],
    shades: Iterable[str | None],
    *commands: Any,
) -> Table:
    head = [[words(each, SMALL) for each in heads]] if heads else []
    table = grid(
        [*head, *rows],
        widths,
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        *((f"{edge}PADDING", (0, 0), (-1, -1), 4) for edge in ("LEFT", "RIGHT")),
        ("TOPPADDING", (0, 0), (-1, -1), 1),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 2.2),
        *(
            ("BACKGROUND", (0, n), (-1, n), shade)
            for n, shade in enumerate(shades, len(head))
            if shade
        ),
        *commands,
    )
    table.repeatRows = len(head)
    return table
