"""Reports whose images exist, and ways to read what was drawn from them."""

from io import BytesIO

import cv2
import numpy as np
import PIL.Image
import pypdfium2

from embryonode.domain.attachments import Rendered
from embryonode.domain.embryo import FocalStack, Image
from embryonode.rendering.documents import render
from embryonode.sdk import EvidenceMap, Explanation, Region
from tests.report.samples import analysis_of, found, report_of

SQUARE = ((40, 20), (120, 20), (120, 100), (40, 100))
MAP = EvidenceMap(left=20, top=0, side=120, cells=((100, 0), (0, -100)))
"""For the value at the top left, and against it at the bottom right."""
STAGE = found(
    "stage", "blastocyst", confidence=0.9, evidence=(2,), evidence_map=MAP, outline=SQUARE
)
EXPLANATION = Explanation(
    code="stage",
    value="blastocyst",
    time_point=2,
    method="LIME, 200 perturbations",
    fidelity=0.93,
    regions=(
        Region(outline=((30, 10), (70, 10), (70, 50)), weight=0.3),
        Region(outline=((90, 70), (130, 70), (130, 110)), weight=-0.2),
    ),
)


def stack_of(folder, hours, *planes):
    """Of one plain grey plane, 160 wide and 120 high, unless others are given."""
    images = []
    for number, pixels in enumerate(planes or [np.full((120, 160), 128, np.uint8)]):
        cv2.imwrite(str(path := folder / f"{hours}-{number}.png"), pixels)
        images.append(Image(path=path, name=path.name, fingerprint=path.name, pixel_size_um=1))
    return FocalStack(planes=tuple(images), hours_post_insemination=hours)


def pictured(folder, findings=(STAGE,), **fields):
    stacks = [stack_of(folder, hours) for hours in (25.5, 60, 118)]
    return report_of(analysis_of(findings), stacks=stacks, **fields)


def by_name(document, members=()):
    return {each.attachment.name: each.content for each in render(document, members)}


def pages(document, members=()):
    """The text of each page, as a reader would search it."""
    with pypdfium2.PdfDocument(by_name(document, members)["report"]) as pdf:
        return [" ".join(page.get_textpage().get_text_bounded().split()) for page in pdf]


def pixels_of(png):
    content = png.content if isinstance(png, Rendered) else png
    return np.asarray(PIL.Image.open(BytesIO(content)), int)
