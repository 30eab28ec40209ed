"""Seven 500 px planes fused by the node and by the textbook. Run `python -m benchmarks.fusion`."""

import statistics
import time

import cv2
import numpy as np

from embryonode.imaging.fusion import LEVELS, fuse
from embryonode.simulator import Simulation


def textbook(planes):
    """Float pyramids of every plane, and a search for the largest magnitude."""
    pyramids = []
    for plane in planes:
        image, levels = plane.astype(np.float32), []
        for _ in range(LEVELS):
            smaller = cv2.pyrDown(image)
            levels.append(image - cv2.pyrUp(smaller, dstsize=image.shape[::-1]))
            image = smaller
        pyramids.append([*levels, image])
    *details, bases = (np.stack(level) for level in zip(*pyramids, strict=True))
    fused = bases.mean(axis=0)
    for level in reversed(details):
        strongest = np.take_along_axis(level, np.abs(level).argmax(axis=0)[None], axis=0)[0]
        fused = cv2.pyrUp(fused, dstsize=strongest.shape[::-1]) + strongest
    return np.clip(fused.round(), 0, 255).astype(np.uint8)


def main():
    milliseconds = {fuse: [], textbook: []}
    for planes in [Simulation(seed).stack(20 * seed) for seed in range(6)] * 20:
        for method, times in milliseconds.items():
            began = time.perf_counter()
            method(planes)
            times.append(1000 * (time.perf_counter() - began))
    ours, theirs = map(statistics.median, milliseconds.values())
    print(f"node {ours:.1f} ms, textbook {theirs:.1f} ms: {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
