"""Each division's hour and interval, beside the consensus median."""

import math
from collections.abc import Sequence

from reportlab.platypus import Flowable

from embryonode.domain import consensus, signature_wording, wording
from embryonode.domain.results import Report
from embryonode.rendering import captions
from embryonode.rendering.style import ACCENT, BOLD, CAUTION, FOR, INK, MUTED, REGULAR, RULE, SHADE
from embryonode.sdk import Finding
from embryonode.sdk.standard import EVENT_TIMES

_ROW, _HEAD, _AXIS = 11.5, 12, 12
_COLUMNS = (4, 30, 62, 132, 160)
_CHART_LEFT = 212
_METHODS = {
    "icsi": "after ICSI",
    "ivf": "after conventional IVF",
    None: "after ICSI and after conventional IVF, since the method is not known",
}


def timed_events(report: Report) -> list[Finding]:
    """Those that can be drawn. A withheld or uncertain one needs words."""
    found = filter(None, (report.analysis.finding(each.code) for each in EVENT_TIMES))
    return [each for each in found if each.value is not None and not each.alternatives]


def legend(report: Report) -> str:
    return (
        "Hours post insemination. Dot and bar: this embryo's hour and interval. Diamond: the "
        f"consensus median {_METHODS[report.specimen.method]} [{consensus.CITATION.id}]. "
        "A median is not a limit of normality. Grey: after the last image."
    )


class Timeline(Flowable):
    def __init__(self, report: Report, events: Sequence[Finding], width: float) -> None:
        super().__init__()
        self._events, self._method = events, report.specimen.method
        self._report = report
        self._last = report.newest_stack.hours_post_insemination
        self.width, self.height = width, _HEAD + _ROW * len(events) + _AXIS
        hours = [hour for each in events for hour in (*_span(each), *self._median(each))]
        low, high = min(*hours, 24), max(*hours, self._last or 0)
        self._step = 12 * max(math.ceil((high - low) / 168), 1)
        self._start = math.floor(low / self._step - 0.1) * self._step
        self._end = math.ceil(high / self._step + 0.1) * self._step

    def draw(self) -> None:
        self._axis()
        heads = ("Event", "Hour", "Interval", "Conf.", "Median")
        for left, head in zip(_COLUMNS, heads, strict=True):
            self._text(left, self.height - 8, head, REGULAR, MUTED, 7.5)
        for index, event in enumerate(self._events):
            middle = self.height - _HEAD - _ROW * (index + 0.5)
            self._figures(event, middle - 3)
            self._marks(event, middle)

    def _axis(self) -> None:
        canvas, top = self.canv, self.height - _HEAD
        if self._last is not None:
            left = self._x(max(self._last, self._start))
            canvas.setFillColor(SHADE)
            canvas.rect(left, _AXIS, self._x(self._end) - left, top - _AXIS, stroke=0, fill=1)
        canvas.setStrokeColor(RULE)
        canvas.setLineWidth(0.4)
        canvas.setFillColor(MUTED)
        canvas.setFont(REGULAR, 7.5)
        for hour in range(self._start, self._end + 1, self._step):
            canvas.line(self._x(hour), _AXIS - 2, self._x(hour), top)
            canvas.drawCentredString(self._x(hour), 3, str(hour))
        for row in range(len(self._events) + 1):
            canvas.line(0, _AXIS + row * _ROW, self._x(self._end), _AXIS + row * _ROW)

    def _figures(self, event: Finding, baseline: float) -> None:
        interval = " to ".join(map(wording.number, event.interval or ()))
        if not signature_wording.machines_own(self._report.review, event):
            interval = captions.verdict(self._report, event)
        figures = (
            event.code,
            wording.number(float(event.value or 0)),
            interval,
            "" if event.confidence is None else wording.confidence_text(event.confidence),
            " or ".join(map(wording.number, self._median(event))) or "none",
        )
        looks = (BOLD, INK), (BOLD, INK), (REGULAR, INK), (REGULAR, INK), (REGULAR, MUTED)
        for left, figure, (face, colour) in zip(_COLUMNS, figures, looks, strict=True):
            self._text(left, baseline, figure.replace("over ", ">"), face, colour, 9)

    def _marks(self, event: Finding, y: float) -> None:
        canvas = self.canv
        low, high = map(self._x, _span(event))
        canvas.setStrokeColor("#8fb0cc")
        canvas.setLineWidth(3)
        canvas.line(low, y, high, y)
        canvas.setLineWidth(0.6)
        canvas.setStrokeColor(CAUTION)
        canvas.setFillColor(FOR)
        for x in map(self._x, self._median(event)):
            diamond = canvas.beginPath()
            diamond.moveTo(x, y + 4.6)
            for corner in ((x + 3.6, y), (x, y - 4.6), (x - 3.6, y)):
                diamond.lineTo(*corner)
            diamond.close()
            canvas.drawPath(diamond, fill=1)
        canvas.setStrokeColor("white")
        canvas.setFillColor(ACCENT)
        canvas.circle(self._x(float(event.value or 0)), y, 2.6, fill=1)

    def _median(self, event: Finding) -> list[float]:
        median = consensus.MEDIANS.get(event.code)
        return sorted(set(median.span(self._method))) if median else []

    def _x(self, hours: float) -> float:
        share = (hours - self._start) / (self._end - self._start)
        return _CHART_LEFT + share * (self.width - _CHART_LEFT - 6)

    def _text(self, x: float, y: float, text: str, face: str, colour: str, size: float) -> None:
        self.canv.setFont(face, size)
        self.canv.setFillColor(colour)
        self.canv.drawString(x, y, text)


def _span(event: Finding) -> tuple[float, float]:
    return event.interval or (float(event.value or 0),) * 2
