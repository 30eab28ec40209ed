"""Reads a clinic's PDF, Markdown or text file as short excerpts, each with its place."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from embryonode.domain.stages import BLASTOCYSTS
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Frozen

MAX_PDF_BYTES = 100 << 20
MAX_TEXT_BYTES = 2 << 20
MAX_PAGES = 1000
MAX_EXCERPTS = 3000
TEXT_SUFFIXES = (".md", ".markdown", ".txt")
_WORDS = 60
"""The encoder reads 128 tokens, which is about 80 words of this field."""
_FEWEST_WORDS = 4
_LONGEST_WORD = 40

_CLEAVAGE = ("2-cell", "3-cell", "4-cell", "5-7-cell", "8+-cell")
_STAGE_WORDS = {
    ("1-cell",): r"zygot|pronucle|\dPN\b|\b(day[ -]?|D)1\b|fertili[sz]ation check",
    _CLEAVAGE: r"cleav|blastomere|\b(day[ -]?|D)[23]\b|\b([2-9]|two|four|eight)[ -]cell",
    ("morula",): r"morula|compact(ion|ing|ed)|\b(day[ -]?|D)4\b",
    BLASTOCYSTS: r"blastoc|blastul|trophectoderm|inner cell mass|\bICM\b|\b(day[ -]?|D)[567]\b",
}


class Excerpt(Frozen):
    place: str
    """Such as "p. 12" or "line 40". A heading would be the document's own words."""
    text: str
    stages: tuple[str, ...] = ()
    """Those that it speaks of."""


class Reading(NamedTuple):
    excerpts: tuple[Excerpt, ...]
    blank_pages: tuple[int, ...] = ()


def read_document(path: Path) -> Reading:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise EmbryonodeError(f"{path} is not a file. Name each document.")
    if suffix not in (".pdf", *TEXT_SUFFIXES):
        raise EmbryonodeError(f"{path} is not a .pdf, .md or .txt file. Export it as one of those.")
    size, limit = path.stat().st_size, MAX_PDF_BYTES if suffix == ".pdf" else MAX_TEXT_BYTES
    if size > limit:
        raise EmbryonodeError(f"{path} is larger than {limit >> 20} MB. Add it in parts.")
    if not size:
        raise EmbryonodeError(f"{path} is empty.")
    if suffix in TEXT_SUFFIXES:
        reading = Reading(_limited(path, _excerpts_of_text(_text(path))))
        if not reading.excerpts:
            raise EmbryonodeError(f"{path} has no sentence to index.")
        return reading
    pages = _pages(path)
    excerpts = _limited(path, _excerpts_of_pages(pages))
    if not excerpts:
        raise EmbryonodeError(
            f"{path} has no text, so it is probably a scan. Run text recognition (OCR) on it first."
        )
    places = {each.place for each in excerpts}
    return Reading(excerpts, tuple(n for n in range(1, len(pages) + 1) if f"p. {n}" not in places))


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without its mark passes as UTF-8.
        raise EmbryonodeError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def _pages(path: Path) -> list[str]:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as pdf:
            if len(pdf) > MAX_PAGES:
                raise EmbryonodeError(f"{path} has over {MAX_PAGES:,} pages. Add it in parts.")
            # PDFium marks a hyphen at the end of a line with one of these.
            hyphens = dict.fromkeys((0x02, 0xFFFE))
            return [page.get_textpage().get_text_range().translate(hyphens) for page in pdf]
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise EmbryonodeError(f"{path} is encrypted. Add a copy without a password.") from error
        raise EmbryonodeError(f"{path} is damaged, or is not a PDF. Export it again.") from error


def _excerpts_of_pages(pages: list[str]) -> Iterator[Excerpt]:
    for number, page in enumerate(pages, 1):
        for _, text in _runs([(number, word) for word in page.split()]):
            yield _excerpt(f"p. {number}", text)


def _excerpts_of_text(text: str) -> Iterator[Excerpt]:
    """A paragraph ends an excerpt, but a heading or a very short one joins the next."""
    words: list[tuple[int, str]] = []
    is_heading = False
    for number, line in enumerate((*text.split("\n"), "#"), 1):
        ends = line.startswith("#") or (not line.strip() and len(words) >= _FEWEST_WORDS)
        if ends and not is_heading:
            yield from (_excerpt(f"line {first}", run) for first, run in _runs(words))
            words = []
        if line.strip():
            is_heading = line.startswith("#")
            words += [(number, word) for word in line.lstrip("#").split()]


def _runs(words: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Whole sentences where they fit, each run with the number that came with its first word."""
    start = 0
    for end, (_, word) in enumerate(words, 1):
        is_full = end - start >= (_WORDS / 2 if word.endswith((".", "?", "!")) else _WORDS)
        if end == len(words) or (is_full and len(words) - end >= 2 * _FEWEST_WORDS):
            text = " ".join(word[:_LONGEST_WORD] for _, word in words[start:end])
            if len(re.findall(r"[^\W\d_]{2,}", text)) >= _FEWEST_WORDS:
                yield words[start][0], text
            start = end


def _excerpt(place: str, text: str) -> Excerpt:
    named = (stages for stages, words in _STAGE_WORDS.items() if re.search(words, text, re.I))
    return Excerpt(place=place, text=text, stages=tuple(each for group in named for each in group))


def _limited(path: Path, excerpts: Iterator[Excerpt]) -> tuple[Excerpt, ...]:
    found = tuple(islice(excerpts, MAX_EXCERPTS + 1))
    if len(found) > MAX_EXCERPTS:
        raise EmbryonodeError(
            f"{path} has over {MAX_EXCERPTS:,} passages. Add the chapters that bear on embryos."
        )
    return found
