"""What it costs to read an image's header and store it durably, without any network.

Run `python -m benchmarks.receiving [IMAGES ALREADY IN THE INDEX]` from the checkout.
"""

import logging
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import structlog

from benchmarks.intake import fill_index
from embryonode.config import Config
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Patient, Specimen
from embryonode.exports.writing.conversion import convert
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.receiving import Receiving
from embryonode.store.folder import own

ROUNDS = 5
TIME_POINTS = 43


def recordings(folder: Path) -> Iterator[list[bytes]]:
    """Each is a new embryo's 7-plane stacks of 25 KB JPEGs, as `convert` writes them."""
    noise = np.random.default_rng(0).integers(0, 255, (80, 80), np.uint8)
    cv2.imwrite(
        str(folder / "a.jpg"), cv2.resize(noise, (500, 500)), [cv2.IMWRITE_JPEG_QUALITY, 38]
    )
    planes = tuple(
        Image(path=folder / "a.jpg", name="a", fingerprint="a", focal_offset_um=offset)
        for offset in range(-45, 46, 15)
    )
    stacks = tuple(
        FocalStack(planes=planes, hours_post_insemination=run / 4, run=run)
        for run in range(1, TIME_POINTS + 1)
    )
    for number in count():
        specimen = Specimen(
            uid=f"1.2.{number}",
            identifier=f"E{number}",
            patient=Patient(id="P-1"),
            cycle="C1",
            well="1",
            inseminated_at=datetime(2026, 3, 1, tzinfo=UTC),
        )
        files = convert(EmbryoRecord(specimen=specimen, stacks=stacks), folder / str(number))
        yield [each.read_bytes() for each in files]


def ways(receiving: Receiving) -> dict[str, Callable[[list[bytes]], object]]:
    def one(image: bytes) -> None:
        receiving.receive(image, "INCUBATOR", "EMBRYONODE")

    def threads(images: list[bytes]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(one, images))

    def batches(images: list[bytes]) -> None:
        for start in range(0, len(images), 100):
            receipts = receiving.receive_many(
                images[start : start + 100], "INCUBATOR", "EMBRYONODE"
            )
            assert not any(each.error for each in receipts)

    return {
        "header alone": lambda images: [receiving.read(each, "INCUBATOR", "") for each in images],
        "one at a time": lambda images: [*map(one, images)],
        "four threads": threads,
        "100 to a batch": batches,
    }


def main(rows: int = 0) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with TemporaryDirectory() as name, ExitStack() as stack:
        inputs, methods = recordings(Path(name)), {}
        for size in sorted({0, rows}):
            config = Config(data_dir=Path(name, f"store of {size}"))
            fill_index(config.place, size)
            store = stack.enter_context(own(config.place))
            for way, method in ways(
                Receiving(config, store, load_profiles(), system_clock)
            ).items():
                methods[f"{way}, {size:,} indexed"] = method
        costs: dict[str, list[float]] = {way: [] for way in methods}
        for _ in range(ROUNDS):
            for way, method in methods.items():
                images, began = next(inputs), time.process_time()
                method(images)
                costs[way].append((time.process_time() - began) / len(images) * 1000)
    for way, each in costs.items():
        spread = f"{min(each):.2f} to {max(each):.2f}"
        print(f"{way:<36}{statistics.median(each):.2f} ms of CPU an image ({spread})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
