"""Folders of made-up image files."""

import zlib

import cv2
import numpy as np

from embryonode.exports.reading import Context, read_embryos

SLIDE = "D2024.10.20_S01055_I4778"


def write(folder, *names, seed=""):
    """Each name gets a picture of its own."""
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(zlib.crc32(f"{seed}{name}".encode()))
        path.write_bytes(cv2.imencode(path.suffix, noise.integers(0, 255, (16, 24), np.uint8))[1])
    return folder


def records(*paths, each=False, **options):
    return [
        embryo.record for embryo in read_embryos(paths, Context.from_options(**options), each=each)
    ]


def hours(record):
    return [stack.hours_post_insemination for stack in record.stacks]


def places(record):
    return [
        (stack.run, [plane.focal_offset_um for plane in stack.planes]) for stack in record.stacks
    ]
