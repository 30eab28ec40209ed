"""The bundled model, through the code that serves it."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from embryonode.sdk.training import Bundle, BundledModel, SharedWork, Simulation
from embryonode_plugins.quality.task import BUNDLE, GOOD, beats_chance


@pytest.fixture(scope="module")
def predict(models_dir):
    model, work = BundledModel(Bundle.open(BUNDLE)), SharedWork(models_dir)
    return lambda path: model.predict(work.time_point_of([path]))


def test_it_is_small_beat_chance_and_matches_its_card():
    bundle = Bundle.open(BUNDLE)
    assert sum(file.stat().st_size for file in BUNDLE.iterdir()) < 3e6
    assert beats_chance(BundledModel(bundle))
    assert bundle.identity.sha256 in (BUNDLE / "card.md").read_text()


@pytest.mark.parametrize("seed", [1, 2])
def test_it_knows_the_simulator_and_prefers_an_expanded_blastocyst(predict, tmp_path, seed):
    growth = replace(Simulation(seed).development, icm_grade="A", te_grade="A")
    chances = []
    for hours in (growth.cavity_start + 2, growth.expanded + 6):
        plane = Simulation(seed, development=growth).expose(hours, [0]).planes[0]
        cv2.imwrite(str(path := tmp_path / f"{hours}.png"), plane)
        assert predict(path).strangeness < 1
        chances.append(
            predict(path).probabilities[Bundle.open(BUNDLE).manifest.classes.index(GOOD)]
        )
    assert chances[0] < 0.5 < chances[1]


def test_blastocysts_from_another_incubator_are_strange(predict, data):
    images = sorted((data / "stork-v").rglob("*.jpg"))[::10]
    assert np.median([predict(image).strangeness for image in images]) > 1


def test_loading_the_plugin_imports_no_training_library():
    script = (
        "import sys, embryonode_plugins.quality; assert not {'torch', 'sklearn'} & {*sys.modules}"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
