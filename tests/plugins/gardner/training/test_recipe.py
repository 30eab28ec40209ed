"""From a laboratory's files, which have no polygons, to a bundle that serves."""

from dataclasses import replace

import cv2
import pytest

from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.sdk.training import Dataset, Run
from embryonode.simulator import Simulation
from embryonode.training.datasets import read_datasets
from embryonode_plugins.gardner.training import recipe
from tests.requirements import library


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    """Class folders, in which every ICM is an A and every TE a B."""
    folder = tmp_path_factory.mktemp("laboratory")
    for seed in range(20):
        simulation, grade = Simulation(seed), ("1", "4AB")[seed % 2]
        hours = simulation.times["tSB" if grade == "1" else "tEB"] + 4
        (folder / grade).mkdir(exist_ok=True)
        cv2.imwrite(
            str(folder / grade / f"e{seed:02}.png"), simulation.expose(hours, [0]).planes[0]
        )
    (folder / "1/damaged.png").write_text("no image")
    return read_datasets([folder], "gardner", folder)


def test_class_folders_train_a_model_that_is_right_on_new_embryos(laboratory, tmp_path, models_dir):
    run = Run(tmp_path, steps=60, simulated=0, hold_out=("e00", "e01", "e02", "e03"))
    recipe.train(laboratory, tmp_path / "model", run)
    bundle = Bundle.open(tmp_path / "model")
    assert list(bundle.manifest.extras["skills"]) == ["gardner-expansion"]
    assert "shipped model's finder" in (bundle.folder / "card.md").read_text()

    evaluation = recipe.evaluate(laboratory, [bundle], run)
    [matrix] = [table for table in evaluation.tables if table.title.endswith("expansion")]
    counts = {row[0]: dict(zip(matrix.header[1:], row[1:], strict=True)) for row in matrix.rows}
    assert min(counts[1]["1"], counts[4]["4"]) >= 2
    assert counts[1]["4"] == counts[4]["1"] == 0
    assert counts[1]["no value"] >= 1
    assert "Another 13 were left out" in evaluation.method


def test_a_preset_trains_on_the_published_split_and_serves(laboratory, tmp_path, models_dir):
    """On a small, untrained transformer, to spare the download."""
    transformers = library("transformers", extra="architectures")
    sizes = {"hidden_size": 12, "intermediate_size": 12, "num_hidden_layers": 1, "patch_size": 56}
    small = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes))
    small.save_pretrained(tmp_path / "deit")
    examples = [
        replace(e, labels={**e.labels, "published-split": "test" if e.embryo > "e15" else "train"})
        for e in laboratory.examples
    ]
    run = Run(tmp_path, preset="deit", architecture=str(tmp_path / "deit"), steps=4, batch_size=2)
    benchmark = recipe.train(Dataset(examples), tmp_path / "model", run).tables[0]
    assert [row[-1] for row in benchmark.rows if row[1] == "EXP"] == ["4", "4"]
    served = recipe.evaluate(laboratory, [Bundle.open(tmp_path / "model")], run)
    assert served.tables[0].rows[0][:2] == ("expansion", 5)


def test_too_few_embryos_are_refused_before_any_work(laboratory, tmp_path):
    with pytest.raises(EmbryonodeError, match="come from 4 patients or embryos"):
        recipe.train(Dataset(laboratory.examples[:4]), tmp_path / "model", Run(tmp_path / "work"))
    assert not (tmp_path / "work").exists()
