"""A PDF of A4 pages, each of which names its patient and embryo and carries the notices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from threading import Lock

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    KeepInFrame,
    NextPageTemplate,
    PageBreak,
    PageTemplate,
)

from embryonode.domain import signature_wording, wording
from embryonode.domain.cohort import Document, is_signed
from embryonode.domain.embryo import Patient
from embryonode.rendering import blocks, captions
from embryonode.rendering.blocks import lines, words
from embryonode.rendering.style import (
    CAUTION_SHADE,
    MUTED,
    REGULAR,
    RULE,
    SIGNED_SHADE,
    can_print,
    shortened,
)

_MARGIN, _BOTTOM = 36, 40
WIDTH = A4[0] - 2 * _MARGIN
_HEADER_HEIGHT, _HEADER_BOTTOM = 42, A4[1] - 70
_NOTICE_HEIGHT = 17
_HEIGHT = _HEADER_BOTTOM - _NOTICE_HEIGHT - 8 - _BOTTOM
_FITS = (
    *((scale, False) for scale in (1, 0.95, 0.9)),
    *((scale, True) for scale in (0.95, 0.9, 0.86, 0.82, 0.78)),
)
"""Each scale and brevity that is tried, to stay on one page. Past these, it takes more pages."""
_ONE_AT_A_TIME = Lock()  # All of reportlab's documents share the read position in a font's file.

Body = Callable[[float, bool], list[Flowable]]
"""From a width in points, and whether to save room, to a section's content."""


@dataclass(frozen=True)
class Section:
    """What starts on a new page."""

    document: Document
    title: str
    subtitle: str
    body: Body


def key_of(uid: str) -> str:
    """What links to the section on a report."""
    return f"report-{uid}"


def pdf(title: str, sections: Sequence[Section]) -> bytes:
    file = BytesIO()
    document = BaseDocTemplate(
        file,
        pagesize=A4,
        pageTemplates=list(map(_template, sections)),
        title=title,
        author="embryonode",
        creator="embryonode",
        subject=signature_wording.notices(sections[0].document)[0],
        lang="en",
        invariant=True,
        initialFontName=REGULAR,
    )
    with _ONE_AT_A_TIME:
        story: list[Flowable] = []
        for section in sections:
            story += [NextPageTemplate(section.document.uid), PageBreak()] if story else []
            story += _fitted(section.body)
        document.build(story, canvasmaker=_canvas_of(sections[0].document))
    return file.getvalue()


def _canvas_of(document: Document) -> type[Canvas]:
    class Finishing(Canvas):
        def save(self) -> None:
            self.beginForm("pages")
            self.setFont(REGULAR, 7.5)
            self.setFillColor(MUTED)
            self.drawString(A4[0] - _MARGIN - 16, 24, f"of {self.getPageNumber() - 1}")
            self.endForm()
            self.setDateFormatter(lambda *_: f"D:{document.issued_at:%Y%m%d%H%M%S}")
            super().save()

    return Finishing


def _fitted(body: Body) -> list[Flowable]:
    for scale, brief in _FITS:
        content = body(WIDTH / scale, brief)
        if scale * sum(_height(each, WIDTH / scale) for each in content) <= _HEIGHT:
            return [_Scaled(content, scale)]
    return body(WIDTH, False)


def _height(flowable: Flowable, width: float) -> float:
    return flowable.getSpaceBefore() + flowable.wrap(width, 1e6)[1] + flowable.getSpaceAfter()


class _Scaled(Flowable):
    """A page's whole content."""

    def __init__(self, content: Sequence[Flowable], scale: float) -> None:
        super().__init__()
        self._content, self._scale = content, scale
        self.width, self.height = WIDTH, _HEIGHT

    def draw(self) -> None:
        self.canv.scale(self._scale, self._scale)
        top = _HEIGHT / self._scale
        for each in self._content:
            top -= _height(each, WIDTH / self._scale)
            each.drawOn(self.canv, 0, top + each.getSpaceAfter())


def _template(section: Section) -> PageTemplate:
    pages: list[int] = []

    def decorate(canvas: Canvas, _: BaseDocTemplate) -> None:
        if not pages:
            canvas.bookmarkPage(key := key_of(section.document.uid))
            canvas.addOutlineEntry(wording.printable(section.title), key)
        _header(canvas, section, continued=bool(pages))
        _footer(canvas, section.document)
        pages.append(canvas.getPageNumber())

    frame = Frame(_MARGIN, _BOTTOM, WIDTH, _HEIGHT, 0, 0, 0, 0)
    return PageTemplate(section.document.uid, [frame], onPage=decorate)


def _header(canvas: Canvas, section: Section, *, continued: bool) -> None:
    title = shortened(section.title, 80) + ", continued" * continued
    left = lines((title, blocks.TITLE), (shortened(section.subtitle, 240), blocks.QUIET))
    right = _patient(section.document.patient)
    for content, start, share in ((left, 0, 0.6), (right, 0.62, 0.38)):
        box = KeepInFrame(WIDTH * share, _HEADER_HEIGHT, content, mode="shrink")
        _, height = box.wrapOn(canvas, WIDTH * share, _HEADER_HEIGHT)
        box.drawOn(canvas, _MARGIN + WIDTH * start, _HEADER_BOTTOM + _HEADER_HEIGHT - height)
    _notices(canvas, section.document)


def _notices(canvas: Canvas, document: Document) -> None:
    calm = is_signed(document) and not document.simulated
    text = words(
        " ".join(signature_wording.notices(document)), blocks.SIGNATURE if calm else blocks.WARNING
    )
    canvas.saveState()
    canvas.setFillColor(SIGNED_SHADE if calm else CAUTION_SHADE)
    canvas.rect(_MARGIN, _HEADER_BOTTOM - _NOTICE_HEIGHT, WIDTH, _NOTICE_HEIGHT, stroke=0, fill=1)
    canvas.restoreState()
    box = KeepInFrame(WIDTH - 12, _NOTICE_HEIGHT - 1, [text], mode="shrink")
    _, height = box.wrapOn(canvas, WIDTH - 12, _NOTICE_HEIGHT - 1)
    box.drawOn(canvas, _MARGIN + 6, _HEADER_BOTTOM - (_NOTICE_HEIGHT + height) / 2 + 0.5)


def _patient(patient: Patient | None) -> list[Flowable]:
    if patient is None:
        return lines(("No patient is named in the images", blocks.RIGHT))
    identifier = f"Patient ID {patient.id}" + (f" ({patient.issuer})" if patient.issuer else "")
    born = f"born {patient.birth_date:%Y-%m-%d}" if patient.birth_date else ""
    identity = captions.joined(shortened(identifier, 140), born)
    names = [shortened(each, 64) for each in wording.spellings(patient)]
    if not any(map(can_print, names)):
        spelt_out = f"The name has letters that this page cannot print: {names[0]}" if names else ""
        return lines((identity, blocks.NAME), (spelt_out, blocks.RIGHT))
    return lines((" / ".join(filter(can_print, names)), blocks.NAME), (identity, blocks.RIGHT))


def _footer(canvas: Canvas, document: Document) -> None:
    canvas.saveState()
    canvas.setStrokeColor(RULE)
    canvas.setLineWidth(0.4)
    canvas.line(_MARGIN, 34, A4[0] - _MARGIN, 34)
    canvas.setFont(REGULAR, 7.5)
    canvas.setFillColor(MUTED)
    canvas.drawString(_MARGIN, 24, captions.joined(wording.version_text(document), document.uid))
    canvas.drawRightString(A4[0] - _MARGIN - 18, 24, f"Page {canvas.getPageNumber()}")
    canvas.doForm("pages")
    canvas.restoreState()
