"""A grader, photographs and a reader of forms, for the tests of what people enter."""

from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import PIL.Image

from embryonode.domain.results import Analysis, PluginRun
from embryonode.sdk import STANDARD_FINDINGS, Choice, Finding, FindingDefinition
from tests.pipeline.scripted import ScriptedRunner

HOSTILE = "<img src=x onerror=alert(1)>\"'"
HALO = FindingDefinition(
    code="halo",
    meaning="Halo <i>index</i>",
    dicom_code="HALO",
    choices=tuple(Choice(value=v, meaning=v.title(), dicom_code=v) for v in ("vivid", "faint")),
)
PASSWORD = "zona pellucida café"


class Grader(ScriptedRunner):
    """A blastocyst has a good quality, an uncertain TE, a withheld ICM and a vendor's halo."""

    def analyse(self, record, only=None):
        staged = super().analyse(record, only)
        if staged.shows_no_embryo or staged.finding("stage").value != "blastocyst":
            return staged
        last = {"evidence": (len(record.stacks) - 1,), "plugin": "grader"}
        findings = (
            *staged.findings,
            Finding(code="t2", value=27.5, unit="h", plugin="staging"),
            Finding(code="gardner-expansion", value=4, **last),
            Finding(code="gardner-icm", withheld="The microscope is unknown.", plugin="grader"),
            Finding(code="gardner-te", value="B", alternatives=("C",), **last),
            Finding(code="quality", value="good", confidence=0.83, **last),
            Finding(code="halo", value="vivid", **last),
        )
        codes = {each.code for each in findings}
        return Analysis(
            findings=findings,
            definitions=tuple(each for each in (*STANDARD_FINDINGS, HALO) if each.code in codes),
            plugins=(*staged.plugins, PluginRun(name="grader", version="1")),
        )


def photograph(seed=0, kind="JPEG", **options):
    noise = np.random.default_rng(seed).integers(90, 160, (48, 64, 3), np.uint8)
    PIL.Image.fromarray(noise).save(file := BytesIO(), kind, **options)
    return file.getvalue()


class Fields(HTMLParser):
    """What a browser would send for a page's fields, untouched, in `sent`."""

    def __init__(self, html):
        super().__init__()
        self.sent, self._open = {}, None
        self.feed(html.partition("</main>")[0])

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, is_box = attributes.get("name"), attributes.get("type") in ("checkbox", "radio")
        if tag == "input" and name and is_box and "checked" in attributes:
            self.sent.setdefault(name, []).append(attributes["value"])
        elif tag == "input" and name and not is_box:
            self.sent[name] = attributes.get("value", "")
        elif tag in ("select", "textarea"):
            self._open, self.sent[name] = (tag, name), ""
        elif tag == "option" and "selected" in attributes:
            self.sent[self._open[1]] = attributes["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.sent[self._open[1]] += data

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None
