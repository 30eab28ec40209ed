"""How many images that are no embryo get a stage. No model was trained on any of these.

Run `python -m benchmarks.accuracy.non_embryos [BUNDLE]`.
"""

import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pydicom
import skimage.data
from PIL import Image, ImageDraw, ImageFont

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.models.bundle import Bundle
from embryonode.models.downloads import default_models_dir
from embryonode_plugins.staging.task import TASK

MICROSCOPY = ("cell", "ihc", "microaneurysms", "retina")


def pictures():
    for path in sorted(Path(skimage.data.data_dir).iterdir()):
        if (picture := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is not None:
            yield "microscopy" if path.stem in MICROSCOPY else "photographs", path.name, picture
    for path in sorted((Path(pydicom.__file__).parent / "data/test_files").glob("*.dcm")):
        with suppress(Exception):  # Many are broken on purpose, or hold no pixels.
            pixels = pydicom.pixels.pixel_array(path, index=0).astype(np.float32)
            grey = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
            yield "DICOM samples", path.name, cv2.normalize(grey, None, 0, 255, 32, cv2.CV_8U)
    rng = np.random.default_rng(0)
    for number in range(8):
        page = Image.new("L", (600, 500), 255 - 25 * number)
        font = ImageFont.load_default(12 + 8 * number)
        ImageDraw.Draw(page).text(
            (15, 15), "Oocyte collection 08:00\nDish 6, well 9\n" * 12, font=font
        )
        yield "text", f"text {number}", np.asarray(page)
        noise = cv2.GaussianBlur(rng.random((500, 500)), (0, 0), 0.1 + 1.5 * number)
        yield "noise", f"noise {number}", cv2.normalize(noise, None, 0, 255, 32, cv2.CV_8U)
        yield "blank", f"blank {number}", np.full((500, 500), 255 * number // 7, np.uint8)


def framings(picture):
    """The whole, its middle, and its negative."""
    rows, columns = (side // 4 for side in picture.shape)
    return picture, picture[rows : -rows or None, columns : -columns or None], 255 - picture


def main(bundle=TASK.bundle):
    work, model = SharedWork(default_models_dir()), BundledModel(Bundle.open(Path(bundle)))
    tried, withheld, seen = Counter(), Counter(), set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "picture.png"
        for kind, name, picture in pictures():
            for framing in framings(picture):
                if framing.tobytes() in seen:
                    continue
                seen.add(framing.tobytes())
                cv2.imwrite(str(path), framing)
                point = work.time_point_of([path])
                prediction = model.predict(point)
                tried[kind] += 1
                if TASK.withholds(point.location(), prediction):
                    withheld[kind] += 1
                else:
                    print(f"{name} was called {model.classes[prediction.probabilities.argmax()]}")
    for kind, count in tried.items():
        print(f"{kind}: {withheld[kind]} of {count} withheld")
    print(f"In all: {withheld.total()} of {tried.total()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
