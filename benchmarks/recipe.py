"""The papers' recipe in plain PyTorch, which the node's analysis is set beside.

Textbook fusion and Swin-T at every time point, DINOv2-B at 518 px on 7 frames, a ViT-B on 64, and
three Gardner networks on one. The weights are random, since they do not change the time.

It needs the extra `architectures`.
"""

import math
import time
from statistics import median

import cv2
import numpy as np
import torch
import transformers

from benchmarks.fusion import textbook
from embryonode.models.runtime import cores
from embryonode_plugins.gardner.training.xception import Xception

_DAILY_FRAMES, _VIDEO_FRAMES, _VIDEO_BATCH = 7, 64, 8
torch.set_num_threads(cores())  # As many as the node takes, whatever OMP_NUM_THREADS says.


def _tensor(images, side):
    resized = np.stack([cv2.resize(np.float32(image), (side, side)) for image in images])
    return torch.from_numpy(resized / 127.5 - 1)[:, None].repeat(1, 3, 1, 1)


def _middle_plane(stack):
    return cv2.imread(str(stack.central_plane.path), cv2.IMREAD_GRAYSCALE)


def _spread(items, count):
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, count)]


class Recipe:
    """Built once, and warm by the time it is timed."""

    def __init__(self):
        self._swin = transformers.SwinModel(transformers.SwinConfig()).eval()
        self._dinov2 = transformers.Dinov2Model(transformers.Dinov2Config(image_size=518)).eval()
        self._vit = transformers.ViTModel(transformers.ViTConfig()).eval()
        self._graders = [Xception(classes).eval() for classes in (5, 4, 4)]

    @torch.inference_mode()
    def steps(self, record, share=1.0):
        """The seconds of each step. With a `share` below 1, a sample of its frames is scaled up."""
        stacks = record.stacks
        video = _spread(stacks, _VIDEO_FRAMES)
        batches = [video[at : at + _VIDEO_BATCH] for at in range(0, len(video), _VIDEO_BATCH)]
        work = {
            "Fusion and Swin-T": (self._stage, stacks),
            "DINOv2-B": (self._describe, _spread(stacks, _DAILY_FRAMES)),
            "ViT-B": (self._encode, batches),
            "Gardner": (self._grade, stacks[-1:]),
        }
        seconds = {}
        for name, (step, items) in work.items():
            sample = _spread(items, math.ceil(share * len(items)))
            step(sample[0])
            began = time.perf_counter()
            for item in sample:
                step(item)
            seconds[name] = (time.perf_counter() - began) * len(items) / len(sample)
        return seconds

    def seconds(self, record, share=1.0):
        return sum(self.steps(record, share).values())

    def _stage(self, stack):
        planes = [cv2.imread(str(plane.path), cv2.IMREAD_GRAYSCALE) for plane in stack.planes]
        self._swin(_tensor([textbook(planes)], 224))

    def _describe(self, stack):
        self._dinov2(_tensor([_middle_plane(stack)], 518))

    def _encode(self, stacks):
        self._vit(_tensor([_middle_plane(stack) for stack in stacks], 224))

    def _grade(self, stack):
        for grader in self._graders:
            grader(_tensor([_middle_plane(stack)], 224))


@torch.inference_mode()
def one_dinov2_small_pass(runs=9):
    """The median seconds at 224 px, which one still through the node is set beside."""
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    network, image, seconds = (
        transformers.Dinov2Model(config).eval(),
        torch.rand(1, 3, 224, 224),
        [],
    )
    for _ in range(1 + runs):
        began = time.perf_counter()
        network(image)
        seconds.append(time.perf_counter() - began)
    return median(seconds[1:])
