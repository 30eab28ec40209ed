import csv
import shutil

import pytest

from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.sdk.training import Run
from embryonode.training.datasets import read_datasets
from embryonode_plugins.gardner.scale import BUNDLE
from embryonode_plugins.gardner.training import kromp, recipe


def test_evaluate_reproduces_the_published_scores_to_three_decimals(data, tmp_path, models_dir):
    dataset = read_datasets([data / "kromp"], "gardner", tmp_path)
    headline = recipe.evaluate(dataset, [Bundle.open(BUNDLE)], Run(tmp_path)).tables[0]
    _, *expected = csv.reader((data / "kromp/expected-scores.csv").read_text().splitlines())
    assert [[*row[:2], *map(float, row[2:8])] for row in headline.rows] == [
        [*row[:2], *map(float, row[2:])] for row in expected
    ]
    assert {row[-1] for row in headline.rows} == {"same"}


def test_altered_predictions_are_flagged_and_incomplete_ones_refused(data, tmp_path):
    folder = shutil.copytree(data / "kromp", tmp_path / "kromp", copy_function=shutil.copyfile)
    examples, deit = read_datasets([folder], "", tmp_path).examples, folder / "predictions/deit.csv"
    first, *rest = deit.read_text().splitlines()
    deit.write_text("\n".join([first.replace(",2,", ",3,"), *rest]))
    assert [row[:2] for row in kromp.published(examples).rows if row[-1] != "same"] == [
        ("deit", "EXP")
    ]
    for lines, message in ((rest, "lacks 1 test images"), (["a.png,2", *rest], "line 1: it needs")):
        deit.write_text("\n".join(lines))
        with pytest.raises(EmbryonodeError, match=message):
            kromp.published(examples)
