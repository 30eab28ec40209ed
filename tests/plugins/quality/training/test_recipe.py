"""From a laboratory's manifest to a bundle, its card and a report."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from embryonode.errors import EmbryonodeError
from embryonode.sdk.training import Bundle, Run, Simulation
from embryonode.training.datasets import read_datasets
from embryonode_plugins.quality.training import recipe
from embryonode_plugins.quality.training.comparison import Comparison
from embryonode_plugins.quality.training.head import Head
from embryonode_plugins.quality.training.material import gather
from embryonode_plugins.quality.training.validation import Validation


def laboratory(folder, seeds, label=lambda seed: ("good", "poor")[seed % 2]):
    """Even seeds are expanded, and odd ones have only begun to cavitate."""
    rows = ["path,embryo,quality"]
    for seed in seeds:
        growth = (simulation := Simulation(seed)).development
        if not (path := folder / f"{seed}.png").exists():
            hours = growth.cavity_start + 1 if seed % 2 else growth.expanded + 6
            cv2.imwrite(str(path), simulation.expose(hours, [0]).planes[0])
        rows.append(f"{path.name},E{seed},{label(seed)}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return read_datasets([folder / "labels.csv"], "quality", folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("clinic")


@pytest.fixture(scope="module")
def run(folder, models_dir):
    return Run(folder / "work", models_dir, steps=1, batch_size=2, simulated=0, folds=3)


@pytest.fixture(scope="module")
def bundle(folder, run):
    (folder / "13.png").write_text("damaged")
    recipe.train(laboratory(folder, range(14)), folder / "model", replace(run, hold_out=("e0",)))
    return Bundle.open(folder / "model")


def test_both_architectures_are_measured_and_the_better_is_written(bundle):
    card = (bundle.folder / "card.md").read_text()
    assert bundle.manifest.architecture == "dinov2-head"
    assert "| dinov2-head | cnn-lstm |" in card
    assert ", held out | 1 |" in card
    assert bundle.identity.sha256 in card


def test_the_bundle_is_right_on_unseen_embryos_and_is_scored_on_no_others(folder, run, bundle):
    evaluation = recipe.evaluate(laboratory(folder, [0, 1, 2, 20, 21, 22, 23]), [bundle], run)
    assert "on 5 images" in evaluation.method
    assert "Another 2 were left out" in evaluation.method
    assert evaluation.tables[0].rows[0][3].startswith("1.00")
    with pytest.raises(EmbryonodeError, match="learnt the patient or embryo of all 2"):
        recipe.evaluate(laboratory(folder, [1, 2]), [bundle], run)


def test_labels_that_the_images_do_not_explain_do_not_beat_chance(folder, run, bundle):
    material = gather(laboratory(folder, range(14)).examples, run)
    assert Comparison(Validation.of(material, 3, run), [Head()]).beats_chance
    arbitrary = replace(material.images, good=np.arange(14) // 2 % 2 == 0)
    comparison = Comparison(Validation.of(replace(material, images=arbitrary), 3, run), [Head()])
    assert not comparison.beats_chance
    assert "always uncertain" in comparison.stated_limits[0]


@pytest.mark.parametrize(
    ("label", "changes", "message"),
    [
        ("fair", {}, "0.png: 'fair' is not a quality"),
        ("", {}, "needs the column `quality`"),
        ("good", {}, "`good` images come from 2 patients or embryos"),
        ("good", {"architecture": "vit-b"}, "Use dinov2-head or cnn-lstm"),
    ],
)
def test_bad_input_is_refused_with_its_cause(folder, run, label, changes, message):
    dataset = laboratory(folder, [0, 1], lambda seed: label)
    with pytest.raises(EmbryonodeError, match=re.escape(message)):
        recipe.train(dataset, folder / "refused", replace(run, **changes))
