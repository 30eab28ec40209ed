"""The PNG pictures: panels with their captions, a legend, and the notices. No patient is named."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from PIL.PngImagePlugin import PngInfo

from embryonode.domain import signature_wording, wording
from embryonode.domain.attachments import PNG_MARK
from embryonode.domain.results import Report
from embryonode.rendering import captions, panels
from embryonode.rendering.scenes import Scene, SceneOf, Window, hour_text
from embryonode.rendering.style import BACKDROP, BOLD, REGULAR, legible, shortened
from embryonode.report.attachments import assessed_stack, overlaid
from embryonode.sdk import Explanation, Finding

TOP_REGIONS = (1, 3, 5)
_GAP, _PANEL, _LARGE_PANEL = 24, 448, 920
_LIGHT, _DIM, _AMBER = "#f4f6f8", "#aeb8c4", "#ffd479"
_LONGEST_TEXT = 400
_MOST_BYTES = 1 << 20  # Medplum, a FHIR server, refuses a larger attachment by default.


def fused_sheet(report: Report, scene_of: SceneOf) -> bytes:
    scene = scene_of(assessed_stack(report))
    sheet = _Sheet(report, "assessed image", _LARGE_PANEL)
    panel = panels.with_scale(scene, _LARGE_PANEL, brighten=False)
    sheet.row([sheet.tile(panel, (scene.caption, REGULAR, _DIM))])
    return sheet.png()


def overlay_sheet(report: Report, scene_of: SceneOf) -> bytes:
    findings = overlaid(report)
    columns = 2 if len(findings) == 4 else min(len(findings), 3)
    side = _PANEL if columns > 1 else _LARGE_PANEL
    sheet = _Sheet(report, "evidence for each result", columns * (side + _GAP) - _GAP)
    tiles = []
    for finding in findings:
        scene = scene_of(report.key_stacks[finding.evidence[0]])
        details = hour_text(scene.stack), captions.confidence(finding), captions.outline(finding)
        tile = sheet.tile(
            panels.evidence(report, finding, scene, side),
            (captions.heading(report, finding), BOLD, _LIGHT),
            (captions.warning(report, finding), BOLD, _AMBER),
            (captions.joined(captions.verdict(report, finding), *details), REGULAR, _DIM),
        )
        tiles.append(tile)
    for start in range(0, len(tiles), columns):
        sheet.row(tiles[start : start + columns])
    if any(each.evidence_map for each in findings):
        sheet.legend()
        sheet.say(captions.MAP_LIMIT, REGULAR, _DIM)
    return sheet.png()


def explanation_sheet(report: Report, finding: Finding, explanation: Explanation) -> bytes:
    scene = Scene.of(report.key_stacks[explanation.time_point])
    sheet = _Sheet(report, "regions that decided a result", 3 * _PANEL + 2 * _GAP)
    details = captions.confidence(finding), hour_text(scene.stack)
    sheet.say(captions.joined(captions.heading(report, finding), *details), BOLD, _LIGHT)
    sheet.say(captions.warning(report, finding), BOLD, _AMBER)
    sheet.space()
    window = _holding_every_region(panels.close_up(report, scene), explanation)
    heaviest = max(abs(each.weight) for each in explanation.regions)
    for sign, side in ((1, "for"), (-1, "against")):
        ranked = [each for each in explanation.regions if sign * each.weight > 0]
        ranked.sort(key=lambda each: -abs(each.weight))
        tiles = []
        for count in TOP_REGIONS:
            chosen = ranked[:count]
            short = f" ({len(chosen) or 'none'} found)" if len(chosen) < count else ""
            weights = ", ".join(f"{each.weight:+.3f}" for each in chosen).replace("-", "\u2212")
            tile = sheet.tile(
                panels.regions(scene, window, chosen, heaviest, _PANEL),
                (f"Top {count} {side}{short}", BOLD, _LIGHT),
                (weights, REGULAR, _DIM),
            )
            tiles.append(tile)
        sheet.row(tiles)
    sheet.say(wording.fidelity_text(explanation), BOLD, _LIGHT)
    sheet.say(
        "Orange regions speak for the result and blue ones against it, the deeper the more. Each "
        "figure is what a region adds to the result's probability. "
        "None shows that the result is right.",
        REGULAR,
        _DIM,
    )
    return sheet.png()


def _holding_every_region(window: Window, explanation: Explanation) -> Window:
    inner = np.array([window[:2], (window.left + window.side, window.top + window.side)]) - 0.5
    return Window.around([*inner, *(p for each in explanation.regions for p in each.outline)], 1)


class _Sheet:
    """Strips of one width, from the top down."""

    def __init__(self, report: Report, title: str, width: int) -> None:
        self._report, self._width = report, width
        self._strips = [_lettered(f"{_embryo(report)}: {title}", width, BOLD, _LIGHT, 32)]
        first, *others = signature_wording.notices(report)
        self.say(first, BOLD, _LIGHT if report.review else _AMBER)
        for notice in others:
            self.say(notice, BOLD, _AMBER)
        self.space()

    def say(self, text: str, face: str, colour: str) -> None:
        self._strips.append(_lettered(text, self._width, face, colour))

    def space(self, height: int = 14) -> None:
        self._strips.append(Image.new("RGB", (1, height), BACKDROP))

    @staticmethod
    def tile(panel: Image.Image, *lines: tuple[str, str, str]) -> Image.Image:
        caption = [_lettered(text, panel.width, face, colour) for text, face, colour in lines]
        return _stacked([panel, Image.new("RGB", (1, 6), BACKDROP), *caption], panel.width)

    def row(self, tiles: Sequence[Image.Image]) -> None:
        strip = Image.new("RGB", (self._width, max(tile.height for tile in tiles)), BACKDROP)
        for index, tile in enumerate(tiles):
            strip.paste(tile, (index * (tile.width + _GAP), 0))
        self._strips.append(strip)
        self.space()

    def legend(self) -> None:
        strip, letters = Image.new("RGB", (self._width, 38), BACKDROP), panels.font(BOLD, 21)
        draw, left = ImageDraw.Draw(strip), round(letters.getlength(captions.AGAINST_LABEL)) + 14
        draw.text((0, 15), captions.AGAINST_LABEL, _LIGHT, letters, "lm")
        strip.paste(panels.colour_bar(320, 22), (left, 4))
        draw.text((left + 334, 15), captions.FOR_LABEL, _LIGHT, letters, "lm")
        self._strips.append(strip)

    def png(self) -> bytes:
        self.say(wording.version_text(self._report), REGULAR, _DIM)
        body = _stacked(self._strips, self._width)
        whole = Image.new("RGB", (body.width + 2 * _GAP, body.height + 2 * _GAP), BACKDROP)
        whole.paste(body, (_GAP, _GAP))
        return _png(whole)


def _png(sheet: Image.Image) -> bytes:
    """A camera's grain does not compress, so a large sheet gives up its lowest bits."""
    info = PngInfo()
    info.add_text(*PNG_MARK)
    for bits in (8, 7, 6, 5):
        file = BytesIO()
        ImageOps.posterize(sheet, bits).save(file, "PNG", pnginfo=info, compress_level=2)
        if file.tell() <= _MOST_BYTES:
            break
    return file.getvalue()


def _embryo(report: Report) -> str:
    """Laboratories name files, and so embryos, after patients. Such a name is left out."""
    name, patient = report.specimen.identifier, report.patient
    theirs = re.split(r"[\^=\s]+", f"{patient.name} {patient.id}".casefold()) if patient else []
    words = re.findall(r"[^\W\d_]+|\d{3,}", name.casefold())
    # A short name counts only as a whole word, or "Li" would hide "Clinic 3".
    if any(
        each in (name.casefold() if len(each) > 3 else words) for each in theirs if len(each) > 1
    ):
        return f"Embryo in well {report.specimen.well}" if report.specimen.well else "Embryo"
    return f"Embryo {shortened(name, 64)}"


def _lettered(text: str, width: int, face: str, colour: str, size: int = 21) -> Image.Image:
    letters, leading = panels.font(face, size), round(size * 1.3)
    lines = list(_wrapped(legible(shortened(text, _LONGEST_TEXT)), width, face, size))
    strip = Image.new("RGB", (width, leading * len(lines)), BACKDROP)
    for index, line in enumerate(lines):
        ImageDraw.Draw(strip).text((0, index * leading), line, colour, letters)
    return strip


def _wrapped(text: str, width: int, face: str, size: int) -> Iterator[str]:
    while text:
        end = len(text)
        while panels.font(face, size).getlength(text[:end]) > width:
            end = space if (space := text.rfind(" ", 0, end)) > 0 else end - 1
        yield text[:end]
        text = text[end:].lstrip()


def _stacked(strips: Sequence[Image.Image], width: int) -> Image.Image:
    whole, top = Image.new("RGB", (width, sum(each.height for each in strips)), BACKDROP), 0
    for strip in strips:
        whole.paste(strip, (0, top))
        top += strip.height
    return whole
