"""`train` and `evaluate` from a laboratory's files to a bundle, a card and a report."""

import re

import cv2
import pytest
import torch
from typer.testing import CliRunner

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.cli import app
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.simulator import Simulation
from embryonode.training import architectures
from embryonode.training.recipes.fusion import networks as fusion_networks
from tests.requirements import library


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


def laboratory(folder, seeds):
    rows = ["File;Embryo;Stage"]
    for seed in seeds:
        for hours, stage in ((10, "Zygote"), (125, "tEB")):
            cv2.imwrite(
                str(folder / f"{seed}-{hours}.jpg"), Simulation(seed).expose(hours, [0]).planes[0]
            )
            rows.append(f"{seed}-{hours}.jpg;E{seed};{stage}")
    (manifest := folder / f"from-{seeds[0]}.csv").write_text("\n".join(rows))
    return manifest


def test_a_laboratory_trains_a_model_that_is_right_on_new_embryos(tmp_path, models_dir):
    known, new = laboratory(tmp_path, range(10)), laboratory(tmp_path, range(8, 14))
    (tmp_path / "0-10.jpg").write_text("damaged")
    model, page, work = tmp_path / "model", tmp_path / "report.html", ("--work", tmp_path / "work")
    small = ("--architecture", "dinov2-frozen", "--simulated", 0, "--steps", 14, "--batch-size", 6)
    run("train", "staging", known, "--out", model, *small, *work)
    bundle = Bundle.open(model)
    assert bundle.identity.sha256 in (model / "card.md").read_text()
    assert "duration_quantiles_hours" in bundle.manifest.extras
    point = SharedWork(models_dir).time_point_of([tmp_path / "13-125.jpg"])
    assert BundledModel(bundle).evidence_map(point, [bundle.manifest.classes[-1]])

    run("evaluate", "staging", known, new, "--model", model, "--out", page, *work)
    text = page.read_text()
    unseen, learnt = map(int, re.search(r"on (\d+) real images. Another (\d+)", text).groups())
    assert unseen + learnt == 32
    assert 16 <= learnt <= 20  # Eight embryos were learnt, and two may be in both manifests.
    assert text.count("<svg") == 2
    assert "Confusion matrix" in text
    right, scored = map(int, re.search(r"(\d+) of (\d+)", text).groups())
    assert right >= 0.75 * scored


def test_too_few_embryos_and_unknown_labels_are_refused_before_any_work(tmp_path, models_dir):
    manifest = laboratory(tmp_path, range(2))
    command = ("train", "staging", manifest, "--out", tmp_path / "m", "--work", tmp_path / "w")
    with pytest.raises(EmbryonodeError, match="come from 2 patients or embryos"):
        run(*command)
    manifest.write_text(manifest.read_text().replace("tEB", "4AA"))
    with pytest.raises(EmbryonodeError, match=r"0-125\.jpg: '4AA' is not a stage"):
        run(*command)


@pytest.mark.parametrize("task", [["localiser"], ["fusion", "--architecture", "afu-net"]])
def test_the_nodes_own_models_train_into_bundles(tmp_path, models_dir, task):
    small = ("--simulated", 1, "--steps", 3, "--batch-size", 3, "--work", tmp_path / "work")
    run("train", task[0], laboratory(tmp_path, [0]), *task[1:], "--out", tmp_path / "m", *small)
    assert Bundle.open(tmp_path / "m").manifest.name == task[0]
    assert "## Results" in (tmp_path / "m/card.md").read_text()


@pytest.mark.parametrize("name", fusion_networks.NAMES)
def test_fusion_networks_take_any_number_of_planes_of_any_size(name):
    planes = [plane[:43, :37] for plane in Simulation(0).stack(5)[::3]]
    stack = torch.from_numpy(fusion_networks.seven_planes(planes))[None]
    assert fusion_networks.FusionNetwork(name)(stack).shape == (1, 1, 43, 37)


@pytest.mark.parametrize(
    ("name", "config", "sizes"),
    [
        ("swin-t", "SwinConfig", {"embed_dim": 12, "depths": [1, 1, 1, 1]}),
        ("convnext-t", "ConvNextConfig", {"hidden_sizes": [8] * 4, "depths": [1] * 4}),
        ("vit-b", "ViTConfig", {"hidden_size": 24, "num_hidden_layers": 1}),
    ],
)
def test_the_papers_architectures_train_and_export(tmp_path, monkeypatch, name, config, sizes):
    """On small, untrained members of each family, to spare the downloads."""
    from embryonode.models.export import export

    transformers = library("transformers", extra="architectures")
    small = getattr(transformers, config)(**sizes)
    transformers.AutoModelForImageClassification.from_config(small).save_pretrained(tmp_path)
    monkeypatch.setitem(architectures._STANDALONE, name, str(tmp_path))
    network, images = architectures.build(name, 12, tmp_path), torch.randn(2, 1, 224, 224)
    network(images).sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())
    assert export(network.branch, images, tmp_path / "model.onnx") < 1e-4
