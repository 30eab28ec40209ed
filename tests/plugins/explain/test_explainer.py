"""LIME on a vendor's analyser whose answer is known, through the node's runner."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.sdk import Finding, hookimpl
from embryonode.simulator import Simulation
from embryonode_plugins import explain
from embryonode_plugins.explain.superpixels import segment
from embryonode_plugins.explain.surrogate import fit, nearness, perturbations

FOR, AGAINST = (0.33, 0.4), (0.68, 0.62)


def seen(crops, original, place):
    """Whether a spot, in shares of the crop's side, is still there in each crop."""
    x, y = (int(share * len(original)) for share in place)
    spot = np.s_[..., y - 1 : y + 2, x - 1 : x + 2]
    return (crops[spot] == original[spot]).mean(axis=(1, 2)) > 0.5


def additive(crops, original):
    return 0.3 + 0.6 * seen(crops, original, FOR) - 0.2 * seen(crops, original, AGAINST)


@dataclass
class Vendor:
    rule: object
    batches: list = field(default_factory=list)
    name, version, needs, provides = "vendor", "1", (), ("quality",)

    def analyse(self, embryo):
        self.point = embryo.time_points[0]
        yield Finding(code="quality", value="good", evidence=(0,))

    def predict_batch(self, embryo, finding, crops):
        self.batches.append(len(crops))
        return self.rule(crops, embryo.time_points[0].crop())


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    path = tmp_path_factory.mktemp("embryo") / "blastocyst.png"
    cv2.imwrite(str(path), Simulation(1).expose(116, [0]).planes[0])
    stack = FocalStack(planes=(Image(path=path, name=path.name, fingerprint="one"),))
    record = EmbryoRecord(specimen=Specimen(uid="", identifier=""), stacks=(stack,))

    def run(vendor, **settings):
        module = SimpleNamespace(register_analysers=hookimpl(lambda: [vendor]))
        plugins = plugins_from({"explain": explain, "vendor": module}, {"explain": settings})
        runner = Runner(plugins, path.parent)
        return runner.explain(record, runner.analyse(record), "quality")

    return run


def test_it_finds_the_regions_for_and_against_with_their_true_weights(explained):
    found = explained(vendor := Vendor(additive))
    assert [region.weight for region in found.regions] == pytest.approx([0.6, -0.2], abs=0.01)
    for region, place in zip(found.regions, (FOR, AGAINST), strict=True):
        [spot] = vendor.point.from_crop(np.float32([place])).tolist()
        assert cv2.pointPolygonTest(np.float32(region.outline), spot, False) > 0
    assert found.fidelity >= 0.99
    assert (found.code, found.value, found.time_point) == ("quality", "good", 0)
    assert (sum(vendor.batches), max(vendor.batches)) == (160, 16)


def test_the_seed_decides_the_explanation(explained):
    def noisy(crops, original):
        return additive(crops, original) + crops.sum(axis=(1, 2)) % 7 / 100

    first, again, other = (explained(Vendor(noisy), seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "rule",
    [
        lambda crops, original: seen(crops, original, FOR) ^ seen(crops, original, AGAINST),
        lambda crops, original: crops.sum(axis=(1, 2)) % 101 / 100,
    ],
    ids=["either but not both", "noise"],
)
def test_an_analyser_that_no_regions_account_for_is_not_shown(explained, rule):
    found = explained(Vendor(rule))
    assert found.withheld
    assert found.fidelity < 0.1


def test_an_analyser_that_ignores_the_image_has_no_regions(explained):
    found = explained(Vendor(lambda crops, original: np.full(len(crops), 0.9)))
    assert "No one region" in found.withheld


@pytest.mark.parametrize("answer", [[0.5], [[0.5, 0.5]] * 16, [np.nan] * 16, [3.0] * 16])
def test_answers_that_are_not_one_probability_each_are_refused(explained, answer):
    with pytest.raises(Exception, match="one probability"):
        explained(Vendor(lambda crops, original: answer))


@pytest.mark.parametrize("wrong", [{"perturbations": 5}, {"superpixel": 9}, {"least_fidelity": 2}])
def test_a_wrong_setting_is_named(wrong):
    plugins = plugins_from({"explain": explain}, {"explain": wrong})
    assert next(iter(wrong)) in plugins.failures["explain"]


@settings(max_examples=15)
@given(arrays(float, 10, elements=st.sampled_from([0, 0, -0.5, 0.3, 0.8])))
def test_log_odds_that_add_up_are_recovered(slopes):
    shown = perturbations(160, 10, 0)
    chances = 1 / (1 + np.exp(-(shown - 0.5) @ slopes))
    surrogate = fit(shown, chances, nearness(shown, 0.35))
    assert surrogate(shown) == pytest.approx(chances, abs=0.01)
    assert ((np.abs(surrogate.slopes) > 1e-3) == (slopes != 0)).all()


@settings(max_examples=15)
@given(side=st.integers(8, 400), contrast=st.sampled_from([1, 256]), count=st.integers(6, 40))
def test_any_crop_is_divided_into_regions_that_can_be_hidden_and_drawn(side, contrast, count):
    crop = np.random.default_rng(side).integers(0, contrast, (side, side), np.uint8)
    regions = segment(crop, count)
    assert 5 <= regions.count <= 64
    whole, lacking = regions.perturbed(np.arange(regions.count) != [[-1], [0]])
    assert (whole == crop).all()
    assert (lacking == crop)[regions.labels != 0].all()
    assert np.ptp(lacking[regions.labels == 0]) == 0
    assert all(abs(regions.outline(each) - 0.5).max() < 0.5 for each in range(regions.count))
