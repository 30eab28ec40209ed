"""Labels, and the splits that keep an embryo on one side."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.sdk.training import Run, crop_examples
from embryonode.training.datasets import read_datasets
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.quality.training import duplicates, labels, stork


@pytest.mark.parametrize(
    ("grade", "good"),
    [("3BB", True), ("5AA", True), ("4AC", False), ("4CA", False), ("2", False), ("4A", None)],
)
def test_a_gardner_grade_is_good_from_3bb(grade, good):
    parts = dict(zip(("gardner-expansion", "gardner-icm", "gardner-te"), grade, strict=False))
    assert labels.is_good(parts) is good
    assert labels.is_good(parts | {"quality": "Poor"}) is False


def test_copies_and_recut_images_join_their_groups_and_others_do_not():
    noise = np.random.default_rng(0).normal(0, 1, (4, 224, 224)).astype(np.float32)
    first, second, third, fourth = (8 * cv2.GaussianBlur(each, (0, 0), 2.5) for each in noise)
    recut = cv2.warpAffine(second, cv2.getRotationMatrix2D((100, 120), 40, 1.2), (224, 224))
    crops = np.array([first, second, third, first + 0.2 * fourth, recut, 0 * first, fourth])
    groups = duplicates.joined(list("abcdefe"), crops[:, None], ["clinic"] * 7)
    assert "".join(groups) == "abcabfb"


def test_hung_vuongs_twins_share_a_group_and_keep_their_conflicting_labels(data, tmp_path):
    everything = read_datasets([data / "hung-vuong"], "quality", tmp_path).examples
    by_name = {example.embryo: example for example in labels.labelled(everything)}
    assert len(by_name) == 220
    names = [f"D5_{number}" for number in (107, 108, 184, 185, 157, 158, 359, 360)]
    examples = [by_name[name] for name in names]
    crops = crop_examples(examples, FUSED_CROP, Run(tmp_path)).inputs
    groups = duplicates.joined(names, crops, ["hung-vuong"] * len(names))
    assert groups[::2] == groups[1::2] == names[::2]
    assert labels.is_good(examples[0].labels) != labels.is_good(examples[1].labels)


@given(seed=st.integers(0, 99), folds=st.integers(2, 10))
def test_held_out_embryos_are_scored_once_and_never_learnt_in_that_fold(seed, folds):
    embryos = np.tile(np.arange(14), 7)
    divisions = stork.by_embryo(list(map(str, embryos)), embryos < 7, folds, seed)
    assert sorted(np.concatenate([scored for _, scored in divisions])) == list(range(98))
    assert not any(set(embryos[learnt]) & set(embryos[scored]) for learnt, scored in divisions)


def test_the_random_split_has_the_papers_sizes():
    [(learnt, scored)] = stork.at_random(good := np.arange(98 * stork.COPIES) % 2 == 0, 1, 0)
    assert (good[learnt].sum(), good[scored].sum(), len(scored)) == (588, 147, 294)
