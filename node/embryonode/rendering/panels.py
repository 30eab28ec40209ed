"""Square pictures of an embryo: plain, under an evidence map, or with LIME's regions."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont
from PIL.ImageColor import getrgb

from embryonode.domain.results import Report
from embryonode.rendering.scenes import Scene, Window
from embryonode.rendering.style import AGAINST, BACKDROP, BOLD, FOR, font_file
from embryonode.sdk import Finding, Floats, Pixels, Region

UNREADABLE = "The image\ncannot be read"
OPACITY = 0.62
"""Of the strongest evidence. Cells stay visible under it."""
_BAR_LENGTHS_UM = (1000, 500, 200, 100, 50, 20, 10)


@lru_cache(32)
def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    # The basic layout is in every build of Pillow, so that all give the same picture.
    return ImageFont.truetype(font_file(name), size, layout_engine=ImageFont.Layout.BASIC)


def plain(
    scene: Scene, side: int, window: Window | None = None, *, brighten: bool = True
) -> Image.Image:
    panel = scene.view(window or scene.whole, side, brighten=brighten)
    if scene.pixels is None:
        letters = font(BOLD, side // 8)
        ImageDraw.Draw(panel).text((side / 2,) * 2, UNREADABLE, "white", letters, "mm", 2, "center")
    return panel


def with_scale(
    scene: Scene, side: int, window: Window | None = None, *, brighten: bool = True
) -> Image.Image:
    """With a bar, where the size of a pixel is known."""
    window = window or scene.whole
    panel = plain(scene, side, window, brighten=brighten)
    pixel_um = scene.stack.central_plane.pixel_size_um
    width_um = window.side * pixel_um if pixel_um and scene.pixels is not None else 0
    if length_um := next((each for each in _BAR_LENGTHS_UM if each < width_um / 3), None):
        draw, unit = ImageDraw.Draw(panel), max(side // 100, 1)
        left, bottom = 4 * unit, side - 4 * unit
        bar = left, bottom - unit, left + side * length_um / width_um, bottom
        draw.rectangle([bar[0] - 1, bar[1] - 1, bar[2] + 1, bar[3] + 1], BACKDROP)
        draw.rectangle(bar, "white")
        letters, corner = font(BOLD, max(min(side // 14, 40), 12)), (left, bottom - 3 * unit)
        label = f"{length_um} µm"
        draw.text(corner, label, "white", letters, "ls", stroke_width=2, stroke_fill=BACKDROP)
    return panel


def close_up(report: Report, scene: Scene) -> Window:
    """Around the embryo, if a finding shows where in this scene it is."""
    for finding in report.analysis.findings:
        if finding.evidence and report.key_stacks[finding.evidence[0]] == scene.stack:
            if found := finding.evidence_map:
                return Window(found.left, found.top, found.side)
            if finding.outline and finding.code == "stage":
                return Window.around(finding.outline)
    return scene.whole


def evidence(report: Report, finding: Finding, scene: Scene, side: int) -> Image.Image:
    found = finding.evidence_map
    window = Window(found.left, found.top, found.side) if found else close_up(report, scene)
    if scene.pixels is None:
        return plain(scene, side)
    pixels = np.array(scene.view(window, side))
    if found:
        cells = np.array(found.cells, np.float32) / 100
        pixels = tinted(pixels, cv2.resize(cells, (side, side), interpolation=cv2.INTER_LINEAR))
    if finding.outline:
        _trace(pixels, window.place(finding.outline, side), "white")
    return Image.fromarray(pixels)


def regions(
    scene: Scene, window: Window, chosen: Sequence[Region], heaviest: float, side: int
) -> Image.Image:
    """Numbered in their order, and tinted by their weight against the `heaviest`."""
    if scene.pixels is None:
        return plain(scene, side)
    outlines = [window.place(np.reshape(each.outline, (-1, 2)), side) for each in chosen]
    drawable = [(n, each) for n, each in enumerate(outlines) if len(each) >= 3]
    strength, middles = np.zeros((side, side), np.float32), {}
    for index, outline in drawable:
        inside = cv2.fillPoly(np.zeros((side, side), np.uint8), [_whole(outline)], (1,))
        strength[inside > 0] = 0.7 * chosen[index].weight / heaviest
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)
        middles[index] = cv2.minMaxLoc(depth)[3]
    pixels = tinted(np.array(scene.view(window, side)), strength)
    for index, outline in drawable:
        _trace(pixels, outline, FOR if chosen[index].weight > 0 else AGAINST)
    panel = Image.fromarray(pixels)
    draw, letters = ImageDraw.Draw(panel), font(BOLD, side // 18)
    for index, (x, y) in middles.items():
        label = str(index + 1)
        draw.text((x, y), label, "white", letters, "mm", stroke_width=2, stroke_fill=BACKDROP)
    return panel


def colour_bar(width: int, height: int) -> Image.Image:
    """From the strongest evidence against to the strongest for, over a typical grey."""
    strength = np.tile(np.linspace(-1, 1, width), (height, 1))
    return Image.fromarray(tinted(np.full((height, width, 3), 160, np.uint8), strength))


def tinted(pixels: Pixels, strength: ArrayLike) -> Pixels:
    signed = np.asarray(strength, np.float32)
    colour = np.array([getrgb(AGAINST), getrgb(FOR)], np.uint8).take(signed > 0, axis=0)
    share = np.abs(signed) * OPACITY
    return np.asarray(cv2.blendLinear(pixels, colour, 1 - share, share), np.uint8)


def _trace(pixels: Pixels, outline: Floats, colour: str) -> None:
    """Edged in black, to show on any background."""
    width, points = max(len(pixels) // 220, 2), [_whole(outline * 16)]
    cv2.polylines(pixels, points, True, getrgb(BACKDROP), width + 2, cv2.LINE_AA, shift=4)
    cv2.polylines(pixels, points, True, getrgb(colour), width, cv2.LINE_AA, shift=4)


def _whole(points: Floats) -> NDArray[np.int32]:
    return np.rint(points).astype(np.int32)
