"""The pictures on an embryo's page: the assessed image, its overlays and the key frames."""

from collections import defaultdict
from functools import cache, cached_property

from PIL.Image import Image
from reportlab.platypus import Flowable

from embryonode.domain.results import Report
from embryonode.rendering import blocks, captions, panels
from embryonode.rendering.blocks import Cell, grid, lines, picture, words
from embryonode.rendering.scenes import Scene, hour_text
from embryonode.report.attachments import assessed_stack, overlaid
from embryonode.report.versions import weighted
from embryonode.sdk.standard import EVENT_TIMES

KEY_FRAMES = 10
_GAP = 7
_PANEL_PIXELS, _FRAME_PIXELS = 448, 224


class Pictures:
    """Drawn once, however often the page is laid out. No whole image outlives that."""

    def __init__(self, report: Report) -> None:
        self._report = report
        scene_of = cache(Scene.of)
        scene = scene_of(assessed_stack(report))
        window = panels.close_up(report, scene)
        self.thumbnail = panels.plain(scene, _FRAME_PIXELS, window)
        self._caption = scene.caption
        self._assessed = panels.with_scale(scene, _PANEL_PIXELS, window)
        # A recording's page also has to hold its key frames and its timeline.
        findings = overlaid(report)[: 4 if self._labels else None]
        self._overlays = [
            (each, panels.evidence(report, each, scene_of(stack), _PANEL_PIXELS))
            for each in findings
            if (stack := report.key_stacks[each.evidence[0]])
        ]
        self._frames: dict[int, Image] = {
            index: panels.plain(Scene.of(report.key_stacks[index]), _FRAME_PIXELS)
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
        chosen = list(dict.fromkeys([*labels, *cited]))[:KEY_FRAMES]
        return {index: labels[index] for index in chosen} if len(chosen) > 1 else {}

    def evidence(self, width: float) -> list[Flowable]:
        report, count = self._report, 1 + len(self._overlays)
        columns = max(count, 4) if self._frames else 3 if count in (1, 2, 3, 5, 6) else 4
        side = min((width + _GAP) / columns - _GAP, 124 if self._frames else 168)
        caption = lines(("Assessed image", blocks.CAPTION), (self._caption, blocks.SMALL))
        cells: list[Cell] = [[picture(self._assessed, side), *caption]]
        for finding, panel in self._overlays:
            hour = hour_text(report.key_stacks[finding.evidence[0]])
            caption = lines(
                (captions.heading(report, finding), blocks.CAPTION),
                ("Uncertain" if finding.alternatives else "", blocks.CAPTION_WARNING),
                (captions.joined(hour, captions.outline(finding)), blocks.SMALL),
            )
            cells.append([picture(panel, side), *caption])
        mapped = any(finding.evidence_map for finding, _ in self._overlays)
        return [_in_columns(cells, columns, side), *([_legend(width)] if mapped else [])]

    def key_frames(self, width: float) -> list[Flowable]:
        if not self._frames:
            return []
        columns = max(len(self._frames), 8)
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
        picture(panels.colour_bar(360, 36), 90),
        words(captions.FOR_LABEL, blocks.CAPTION),
        words(captions.MAP_LIMIT, blocks.SMALL),
    ]
    return grid([row], [68, 96, 62, width - 226], ("VALIGN", (0, 0), (-1, -1), "MIDDLE"))
