"""From a laboratory's manifest, or the Nantes archive, to a bundle that the node runs."""

import cv2
import numpy as np
import pytest

from embryonode.sdk.training import Bundle, EmbryonodeError, Run, Simulation
from embryonode.training.datasets import read_datasets
from embryonode_plugins.blastocyst.learnt import BUNDLE, Learnt
from embryonode_plugins.blastocyst.training import descriptors, recipe
from tests.requirements import library


def laboratory(folder, seeds):
    rows = ["path,embryo,hours,blastocyst"]
    for seed in seeds:
        for hours in (44, 68):
            image = Simulation(seed).expose(hours if seed % 2 else 30, [0]).planes[0]
            cv2.imwrite(str(folder / f"{seed}-{hours}.jpg"), image)
            rows.append(f"{seed}-{hours}.jpg,E{seed},{hours},{'yes' if seed % 2 else 'no'}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return read_datasets([folder / "labels.csv"], "", folder)


def test_a_laboratory_trains_on_daily_photographs_and_scores_new_embryos(tmp_path, models_dir):
    dataset, out = laboratory(tmp_path, range(8)), tmp_path / "model"
    (tmp_path / "0-44.jpg").write_text("damaged")
    run = Run(tmp_path / "work", steps=6, folds=2, simulated=0, hold_out=("e6", "e7"))
    trained = recipe.train(dataset, out, run)
    assert [row[:4] for row in trained.tables[0].rows] == [("Real", 2, 5, 2), ("Real", 3, 6, 3)]
    assert trained.tables[-1].title.endswith("held out")
    bundle, card = Bundle.open(out), (out / "card.md").read_text()
    learnt, shipped = (Learnt(**b.manifest.extras) for b in (bundle, Bundle.open(BUNDLE)))
    assert learnt.timings == shipped.timings
    assert "that of the shipped model" in card
    assert "selected group" not in card
    method = recipe.evaluate(dataset, [bundle], run).method
    assert "on 2 real sequences" in method
    assert "Another 6 were left out" in method


def test_the_papers_preset_learns_from_whole_frames_of_the_nantes_archive(tmp_path, monkeypatch):
    transformers = library("transformers", "architectures")
    config = transformers.Dinov2Config(hidden_size=8, num_hidden_layers=0, num_attention_heads=1)
    monkeypatch.setattr(
        transformers.Dinov2Model,
        "from_pretrained",
        lambda *_, **__: transformers.Dinov2Model(config),
    )
    monkeypatch.setattr(descriptors, "_paper_backbone", descriptors._paper_backbone.__wrapped__)
    rng, root = np.random.default_rng(0), tmp_path / "nantes"
    (notes := root / "embryo_dataset_annotations").mkdir(parents=True)
    for number in range(6):
        end, late = (460, "tSB,400,460") if number % 2 else (280, "t8,220,280")
        (notes / f"P{number}-1_phases.csv").write_text(f"t2,104,219\n{late}\n")
        (folder := root / "embryo_dataset" / f"P{number}-1").mkdir(parents=True)
        for run in range(1, end + 1, 24):
            cv2.imwrite(
                str(folder / f"WELL1_RUN{run}.jpeg"), rng.integers(256, size=(9, 9), dtype="u1")
            )
    run = Run(tmp_path / "work", preset="paper", steps=3, folds=2)
    evaluation = recipe.train(read_datasets([root], "", tmp_path), tmp_path / "model", run)
    assert evaluation.tables[0].rows[-1][:4] == ("Real", "Recording length alone", 6, 3)
    assert Learnt(**Bundle.open(tmp_path / "model").manifest.extras).odds is None
    assert len(list(tmp_path.glob("work/descriptors-*/*.npy"))) == 3 * 6 + 3 * 4


def test_data_with_one_outcome_is_refused_with_what_it_needs(tmp_path):
    with pytest.raises(
        EmbryonodeError, match=r"1 embryos are known to blastulate and 0 .* `hours`"
    ):
        recipe.train(laboratory(tmp_path, [1]), tmp_path / "model", Run(tmp_path / "work"))
