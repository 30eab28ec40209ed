import json
import sys

import numpy as np
import pytest
import torch
import yaml

from embryonode_plugins.classifier import Settings
from embryonode_plugins.classifier.manifest import ModelError
from embryonode_plugins.classifier.package import Package
from tests.plugins.classifier.made import (
    PREPARE,
    Frame,
    after,
    by_monai,
    compose,
    judge,
    load,
    loader,
    write_bundle,
)

GREY = np.random.default_rng(3).integers(0, 256, (40, 56), np.uint8)
COLOUR = np.random.default_rng(4).integers(0, 256, (40, 56, 3), np.uint8)
SURE = {"temperature": 1, "checked_here": True}
REPEAT = {"_target_": "RepeatChanneld", "keys": "image", "repeats": 3}
SIGMOID = after("Activationsd", sigmoid=True)


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in ("scripts", "scripts.nets"):
        sys.modules.pop(name, None)


def graded(folder, image=GREY, **keys):
    return judge(load(folder, **keys), Frame(image), stage=("blastocyst",))


@pytest.mark.parametrize(
    ("image", "bundle"),
    [
        (GREY, {}),
        (GREY, {"preprocessing": compose(loader(reverse_indexing=False), *PREPARE)}),
        (GREY, {"channels": 3, "preprocessing": compose(loader(), REPEAT, *PREPARE)}),
        (COLOUR, {"channels": 3}),
        (GREY, {"postprocessing": None}),
        (GREY, {"postprocessing": SIGMOID}),
    ],
)
def test_the_scores_are_those_of_the_bundles_own_run(tmp_path, image, bundle):
    write_bundle(tmp_path, **bundle)
    keys = {"finding": "quality", "stages": "any", "region": "field", "view": "plane"}
    network = Package.open(Settings(name="acme", model=tmp_path, **keys)).load()
    expected = by_monai(tmp_path, image)
    assert network(image).scores == pytest.approx(expected, abs=1e-6)
    assert network(image.swapaxes(0, 1)).scores != pytest.approx(expected, abs=1e-3)
    assert graded(tmp_path, image).value == ("poor", "good")[expected.argmax()]


def test_a_bundle_that_picks_its_class_still_gives_the_score_behind_it(tmp_path):
    plain = write_bundle(tmp_path / "plain", channels=3)
    picks = compose(after("AsDiscreted", argmax=True, to_onehot=2))
    picking = write_bundle(tmp_path / "picking", channels=3, postprocessing=picks)
    finding = graded(picking, COLOUR, **SURE)
    assert finding.value == ("poor", "good")[by_monai(picking, COLOUR).argmax()]
    assert finding.confidence == pytest.approx(by_monai(plain, COLOUR).max(), abs=0.005)


def test_a_single_sigmoid_is_the_second_class(tmp_path):
    write_bundle(tmp_path, names=["good"], postprocessing=SIGMOID)
    [good] = by_monai(tmp_path, GREY)
    finding = graded(tmp_path, classes=["poor", "good"], **SURE)
    assert finding.value == ("good" if good > 0.5 else "poor")
    assert finding.confidence == pytest.approx(max(good, 1 - good), abs=0.005)


def test_yaml_a_wrapped_checkpoint_and_a_missing_data_list_change_nothing(tmp_path):
    expected = graded(write_bundle(tmp_path / "plain"), **SURE)
    saver = after("SaveImaged", output_dir=str(tmp_path / "eval"))
    folder = write_bundle(
        tmp_path / "other",
        datalist="$open(@dataset_dir + '/test.json')",
        postprocessing=compose(after("Activationsd", softmax=True), saver),
    )
    config, weights = folder / "configs/inference.json", folder / "models/model.pt"
    config.with_suffix(".yaml").write_text(yaml.safe_dump(json.loads(config.read_text())))
    config.unlink()
    torch.save({"model": torch.load(weights)}, weights)
    finding = graded(folder, **SURE)
    assert (finding.value, finding.confidence) == (expected.value, expected.confidence)
    assert not (tmp_path / "eval").exists()


def test_a_network_from_its_scripts_can_bring_a_domain_check(tmp_path):
    shape = {"in_shape": [1, 24, 16], "classes": 2, "channels": [4], "strides": [2]}
    write_bundle(tmp_path, network_def={"_target_": "scripts.nets.Checked", **shape})
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/__init__.py").touch()
    (tmp_path / "scripts/nets.py").write_text(
        "from monai.networks.nets import Classifier\n"
        "class Checked(Classifier):\n"
        "    def forward(self, x):\n"
        "        return {'pred': super().forward(x), 'peak': x.max()}\n"
    )
    keys = {"temperature": 1, "domain": {"output": "peak", "limit": 4}}
    assert graded(tmp_path, **keys).confidence >= 0.5
    speck = np.pad(np.full((3, 3), 255, np.uint8), 20)
    assert "unlike" in graded(tmp_path, speck, **keys).withheld


def test_the_manifest_may_lie_in_the_bundle_and_define_a_finding(tmp_path):
    write_bundle(tmp_path, names=["in zona", "hatched"])
    (tmp_path / "embryonode.toml").write_text(
        'finding = "hatch"\nmeaning = "Hatching"\nstages = "any"\nregion = "crop"\nview = "fused"'
    )
    package = Package.open(Settings(name="acme", model=tmp_path))
    assert [choice.value for choice in package.definition.choices] == ["in zona", "hatched"]
    assert (package.name, package.version) == ("Acme quality", "0.3.1")


NOISE = {"_target_": "RandGaussianNoised", "keys": "image", "prob": 1}
ARGMAX = after("Lambdad", func="$lambda x: x.argmax(0, keepdim=True).float()")
AT_A_THIRD = compose(SIGMOID, after("AsDiscreted", threshold=0.3))
WIDER = {"in_shape": [1, 24, 16], "classes": 2, "channels": [8], "strides": [2]}


@pytest.mark.parametrize(
    ("bundle", "keys", "message"),
    [
        ({}, {"classes": ["good", "poor"]}, "Keep their order"),
        ({}, {"mean": 0.5}, "`mean` is no key for this kind of model"),
        ({}, {"outputs": "logits"}, "ends in a softmax"),
        ({}, {"domain": {"output": "ood", "limit": 1}}, "no tensor 'ood'"),
        ({"names": ["bad", "good"]}, {}, "'bad' is no value of 'quality'"),
        ({"names": ["good"]}, {}, "does not name every class"),
        ({"names": ["good"]}, {"classes": ["good", "poor"]}, "A single output comes second"),
        ({"names": ["x"], "postprocessing": AT_A_THIRD}, {"classes": ["poor", "good"]}, "at 0.3"),
        ({"postprocessing": ARGMAX}, {}, "loses the scores"),
        ({"postprocessing": SIGMOID}, {"temperature": 2}, "has no `temperature`"),
        ({"preprocessing": compose(loader(), *PREPARE, NOISE)}, {}, "two answers"),
        ({"preprocessing": compose(loader(keys=["image", "label"]))}, {}, "must read one image"),
        ({"preprocessing": compose(loader(), REPEAT)}, {}, "declares 1 channels"),
        ({"network_def": {"_target_": "Classifier", **WIDER}}, {}, "no weights for this network"),
        ({"network_def": {"_target_": "absent.Net"}}, {}, "cannot be made.*absent"),
    ],
)
def test_a_bundle_that_would_be_misread_is_refused(tmp_path, bundle, keys, message):
    with pytest.raises(ModelError, match=message):
        load(write_bundle(tmp_path, **bundle), **keys)


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("models/model.pt", "needs one file of weights"),
        ("configs/inference.json", "needs one configs/inference"),
        ("configs/metadata.json", "is no MONAI Bundle"),
    ],
)
def test_a_missing_part_is_named(tmp_path, missing, message):
    (write_bundle(tmp_path) / missing).unlink()
    with pytest.raises(ModelError, match=message):
        load(tmp_path)
