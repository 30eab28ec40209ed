"""The pictures on an embryo's page: the assessed image, its overlays and the key frames."""

from collections import defaultdict
from functools import cached_property

from reportlab.platypus import Flowable, Spacer

from embryonode.domain.results import Report
from embryonode.rendering import blocks, captions, panels
from embryonode.rendering.blocks import Cell, grid, jpeg, lines, picture, words
from embryonode.rendering.scenes import Scene, SceneOf, hour_text
from embryonode.report.attachments import assessed_stack, overlaid
from embryonode.report.versions import weighted
from embryonode.sdk.standard import EVENT_TIMES

KEY_FRAMES = 10
_GAP = 7
_DISTINCT_HOURS = 6
_PIXELS, _COMPACT_PIXELS = (560, 352, 224), (400, 224, 144)
"""Across the assessed image, an overlay and a key frame."""


class Pictures:
    """Drawn once, however often the page is laid out. No whole image outlives that."""

    def __init__(self, report: Report, scene_of: SceneOf, *, compact: bool = False) -> None:
        large, medium, small = _COMPACT_PIXELS if compact else _PIXELS
        self._report = report
        scene = scene_of(assessed_stack(report))
        window = panels.close_up(report, scene)
        self.thumbnail = jpeg(panels.plain(scene, small, window))
        self._caption, self._stack = scene.caption, scene.stack
        self._assessed = jpeg(panels.with_scale(scene, large, window))
        self._overlays = [
            (each, jpeg(panels.evidence(report, each, scene_of(stack), medium)))
            for each in overlaid(report)
            if (stack := report.key_stacks[each.evidence[0]])
        ]
        self._frames = {
            index: jpeg(panels.plain(Scene.of(report.key_stacks[index]), small))
            for index in sorted(self._labels)
        }

    @cached_property
    def _labels(self) -> dict[int, list[str]]:
        """The first image of each stage, and then those that decided a sequence's findings."""
        analysis, labels = self._report.analysis, defaultdict(list)
        for event in filter(None, (analysis.finding(each.code) for each in EVENT_TIMES)):
            if event.evidence and event.value is not None:
                labels[event.evidence[0]].append(event.code)
        cited = [i for each in analysis.findings for i, _ in weighted(each)[:3]]
        cited += [each.evidence[0] for each in analysis.findings if each.evidence]
        chosen = list(labels)
        for index in cited:
            if len(chosen) < KEY_FRAMES and not any(self._alike(index, each) for each in chosen):
                chosen.append(index)
        return {index: labels[index] for index in chosen} if len(chosen) > 1 else {}

    def _alike(self, one: int, other: int) -> bool:
        first, second = (self._report.key_stacks[i].hours_post_insemination for i in (one, other))
        if first is None or second is None:
            return one == other
        return abs(first - second) < _DISTINCT_HOURS

    def evidence(self, width: float) -> list[Flowable]:
        count = len(self._overlays)
        row: Flowable
        if count > 3 and not self._frames:  # There is room for the assessed image to be large.
            side = width * 0.185
            large = width - 3 * (side + _GAP)
            overlays = _in_columns(self._overlay_cells(side), 3, side)
            row = grid(
                [[self._assessed_cell(large), overlays]], [large + _GAP, width - large - _GAP]
            )
        else:
            side = min((width + _GAP) / (count + 1) - _GAP, 125 if self._frames else 190)
            cells = [self._assessed_cell(side), *self._overlay_cells(side)]
            row = _in_columns(cells, count + 1, side)
        mapped = any(finding.evidence_map for finding, _ in self._overlays)
        return [row, _legend(width)] if mapped else [row]

    def _assessed_cell(self, side: float) -> Cell:
        caption = lines(("Assessed image", blocks.SMALL), (self._caption, blocks.CAPTION))
        return [picture(self._assessed, side), Spacer(0, 1), *caption]

    def _overlay_cells(self, side: float) -> list[Cell]:
        cells: list[Cell] = []
        for finding, panel in self._overlays:
            stack = self._report.key_stacks[finding.evidence[0]]
            hour = "" if stack == self._stack else hour_text(stack)
            name, value = captions.name_and_value(self._report, finding)
            doubtful = bool(finding.alternatives)
            caption = lines(
                (name, blocks.SMALL),
                (
                    value + " (uncertain)" * doubtful,
                    blocks.CAPTION_WARNING if doubtful else blocks.CAPTION,
                ),
                (captions.joined(hour, captions.outline(finding)), blocks.SMALL),
            )
            cells.append([picture(panel, side), Spacer(0, 1), *caption])
        return cells

    def key_frames(self, width: float) -> list[Flowable]:
        if not self._frames:
            return []
        columns = max(len(self._frames), 9)
        side = (width + _GAP) / columns - _GAP
        cells: list[Cell] = []
        for index, frame in self._frames.items():
            hour, events = hour_text(self._report.key_stacks[index]), ", ".join(self._labels[index])
            cells.append([picture(frame, side), words(hour, blocks.SMALL, lead=events)])
        return [words("Key frames", blocks.SECTION), _in_columns(cells, columns, side)]


def _in_columns(cells: list[Cell], columns: int, side: float) -> Flowable:
    padded = [*cells, *[""] * (-len(cells) % columns)]
    rows = [padded[start : start + columns] for start in range(0, len(padded), columns)]
    widths = [*[side + _GAP] * (columns - 1), side]
    gaps = ("RIGHTPADDING", (0, 0), (-2, -1), _GAP), ("BOTTOMPADDING", (0, 0), (-1, -1), 3)
    return grid(rows, widths, *gaps)


def _legend(width: float) -> Flowable:
    row = [
        words(captions.AGAINST_LABEL, blocks.CAPTION),
        picture(jpeg(panels.colour_bar(360, 36)), 90),
        words(captions.FOR_LABEL, blocks.CAPTION),
        words(captions.MAP_LIMIT, blocks.SMALL),
    ]
    return grid([row], [68, 96, 62, width - 226], ("VALIGN", (0, 0), (-1, -1), "MIDDLE"))
