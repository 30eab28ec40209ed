import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.sdk.training import Bundle, Dataset, EmbryonodeError, Run
from embryonode.training.datasets import read_datasets
from embryonode_plugins.video_grade.costem import recipe, serving, simulated
from embryonode_plugins.video_grade.costem.backbones import Backbone
from embryonode_plugins.video_grade.costem.learning import Learner
from embryonode_plugins.video_grade.costem.packaging import package
from embryonode_plugins.video_grade.costem.recordings import filmed
from embryonode_plugins.video_grade.costem.settings import PRESETS, Settings
from embryonode_plugins.video_grade.costem.validation import validate
from embryonode_plugins.video_grade.grades import GRADES
from tests.requirements import library


@pytest.fixture(scope="module")
def run(tmp_path_factory, models_dir):
    return Run(tmp_path_factory.mktemp("work"), models_dir, steps=3)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Eight recordings of eight frames, and one file that cannot be read."""
    folder, rows = tmp_path_factory.mktemp("clinic"), [["path", "embryo", "hours", "video-grade"]]
    for embryo in range(8):
        for frame in range(8):
            rows.append([f"{embryo}-{frame}.png", embryo, 20 + 14 * frame, GRADES[embryo % 3]])
            cv2.imwrite(str(folder / rows[-1][0]), simulated.pose((embryo, frame))[0][0])
    (folder / "broken.png").write_bytes(b"no image")
    with (folder / "labels.csv").open("w") as file:
        csv.writer(file).writerows([*rows, ["broken.png", 0, 50, ""]])
    return read_datasets([folder / "labels.csv"], "video-grade", folder)


def small_clip(folder):
    transformers = library("transformers", extra="architectures")
    config = transformers.CLIPVisionConfig(
        hidden_size=16, intermediate_size=16, num_attention_heads=2, patch_size=56
    )
    torch.manual_seed(0)
    transformers.CLIPVisionModel(config).save_pretrained(folder)
    return replace(PRESETS["paper"], backbone=f"clip:{folder}", width=16, heads=2, batch_size=2)


@pytest.mark.parametrize("backbone", ["dinov2", "clip"])
def test_a_bundle_trained_from_a_manifest_serves_what_torch_computed(
    backbone, dataset, run, tmp_path
):
    settings = small_clip(tmp_path / "clip") if backbone == "clip" else Settings(batch_size=2)
    learner = Learner(filmed(dataset.examples, run), settings, run)
    validated = validate(learner, run)
    package(learner, validated, dataset, tmp_path / "model")
    bundle, recording = Bundle.open(tmp_path / "model"), validated.final.recordings[-1]

    work, points = SharedWork(run.models_dir), []
    for row in recording.slots[recording.slots >= 0]:
        points.append(work.time_point_of(learner.footage.frames[row].planes))
        points[-1].hours = learner.footage.frames[row].hours
    graded = serving.grade(BundledModel(bundle), points, work.skim)
    [expected] = learner.outputs(validated.final.network.cpu(), [recording])
    assert np.allclose(graded.shares, expected[3:], atol=0.005)
    assert np.allclose(
        graded.probabilities, validated.final.learnt.probabilities(expected), atol=0.01
    )

    learnt = {each.example.group for each in validated.final.recordings}
    assert learnt.isdisjoint(validated.scores.group)
    assert "not shown, so every grade is uncertain" in (bundle.folder / "card.md").read_text()
    if backbone == "dinov2":
        report = recipe.evaluate(dataset, [bundle], run)
        assert ("Embryos", str(8 - len(learnt))) in report.tables[0].rows


def test_requests_that_cannot_be_met_are_refused(dataset, run, tmp_path):
    with pytest.raises(EmbryonodeError, match="or --simulated with 100 images"):
        recipe.train(Dataset(), tmp_path, run)
    with pytest.raises(EmbryonodeError, match="not both"):
        recipe.train(dataset, tmp_path, replace(run, simulated=500))
    with pytest.raises(EmbryonodeError, match="Name one bundle"):
        recipe.evaluate(dataset, [], run)
    with pytest.raises(EmbryonodeError, match="Use dinov2, clip"):
        Backbone.named("resnet", 4, run)
    with pytest.raises(EmbryonodeError, match="No poor recording"):
        recipe.train(dataset, tmp_path, replace(run, hold_out=("2", "5")))
