import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from embryonode.sdk import BatchPredictor
from embryonode_plugins.classifier.analyser import NO_DOMAIN_CHECK, UNCALIBRATED
from embryonode_plugins.classifier.network import chances
from tests.plugins.classifier.made import IMAGE, Frame, judge, load, retype, write_onnx

DOMAIN = {"output": "novelty", "limit": 1}
TRUSTED = {"temperature": 2, "domain": DOMAIN}


@pytest.fixture
def file(tmp_path):
    return write_onnx(tmp_path / "acme.onnx", bias=(0, 8, 1), outputs=["scores", "novelty"])


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({}, f"{UNCALIBRATED} {NO_DOMAIN_CHECK}"),
        ({"temperature": 1}, NO_DOMAIN_CHECK),
        ({"domain": DOMAIN}, UNCALIBRATED),
        ({"domain": DOMAIN, "checked_here": True}, UNCALIBRATED),
    ],
)
def test_a_model_that_lacks_either_safeguard_is_labelled_and_excludes_nothing(file, keys, note):
    finding = judge(load(file, output="scores", **keys))
    assert (finding.value, finding.alternatives) == ("moderate", ("severe", "slight"))
    assert finding.confidence is None
    assert finding.note.startswith(f"{note} Model: acme 1.2")


def test_with_both_it_gives_the_calibrated_confidence(file):
    finding = judge(load(file, **TRUSTED))
    assert finding.confidence == round(softmax([0, 4, 0.5])[1], 2)
    assert (finding.alternatives, finding.at_hours) == ((), 44)
    assert finding.note.startswith("Model: ")


def test_a_calibrated_model_in_doubt_names_the_runner_up(file):
    assert judge(load(file, temperature=3.5, domain=DOMAIN)).alternatives == ("severe",)


def test_a_laboratory_can_vouch_for_the_domain_and_the_label_stays(file):
    finding = judge(load(file, output="scores", temperature=2, checked_here=True))
    assert finding.confidence == 0.95
    assert finding.note.startswith(f"{NO_DOMAIN_CHECK} The laboratory states")


def test_an_image_beyond_the_domain_is_withheld(file):
    glaring = Frame(np.full_like(IMAGE, 250))
    assert "another microscope" in judge(load(file, **TRUSTED), glaring).withheld


def test_an_uncertain_grade_does_not_exclude_the_values_that_the_model_lacks(file):
    retype(file, 'finding = "gardner-expansion"', "meaning", 'classes = ["3", "4", "5"]')
    finding = judge(load(file, output="scores"))
    assert (finding.value, finding.alternatives) == (4, (5, 3, 1, 2, 6))


def test_a_model_never_names_the_d_that_only_a_person_gives(file):
    retype(file, 'finding = "gardner-te"', "meaning", 'classes = ["A", "B", "C"]')
    assert judge(load(file, output="scores")).alternatives == ("C", "A")
    with pytest.raises(ValueError, match=r"'D' is no value .* one of A, B, C\."):
        load(file, output="scores", classes=["A", "B", "D"])


@pytest.mark.parametrize("stage", [(), ("empty", "4-cell"), ("1-cell", "2-cell"), ("morula",)])
def test_it_gives_nothing_where_it_does_not_apply(file, stage):
    assert judge(load(file, **TRUSTED), stage=stage) is None


def test_any_stage_does_not_include_an_empty_well(file):
    analyser = load(file, stages="any", **TRUSTED)
    assert judge(analyser, stage=("morula",)).value == "moderate"
    assert judge(analyser, stage=("empty",)) is None


def test_it_is_no_surer_than_the_stage(file):
    analyser = load(file, **TRUSTED)
    assert judge(analyser, stage=("4-cell", "3-cell")).confidence == 0.95
    finding = judge(analyser, stage=("8+-cell", "morula"))
    assert (finding.confidence, len(finding.alternatives)) == (None, 2)
    assert "Staging cannot exclude" in finding.note


def test_it_judges_the_staged_image_and_not_the_emptied_well(file):
    frames = Frame(IMAGE), Frame(IMAGE, index=1, hours=45, fault="no-embryo")
    finding = judge(load(file, **TRUSTED), *frames, staged=0)
    assert (finding.value, finding.evidence, finding.at_hours) == ("moderate", (0,), 44)


def test_an_unfit_image_or_a_collapsed_blastocyst_is_withheld(file):
    analyser = load(file, stages="any", **TRUSTED)
    assert "not fit" in judge(analyser, Frame(IMAGE, fault="blurred")).withheld
    frames = [Frame(IMAGE, i, 114 + i, side=side) for i, side in enumerate([100, 100, 70])]
    assert "collapsed" in judge(analyser, *frames, stage=("blastocyst",)).withheld


def test_only_a_model_of_the_crop_can_be_explained(file):
    analyser = load(file, **TRUSTED)
    batch = analyser.predict_batch(None, judge(analyser), np.stack([IMAGE, IMAGE]))
    assert batch == pytest.approx([softmax([0, 4, 0.5])[1]] * 2)
    assert not isinstance(load(file, region="field", fit="centre", **TRUSTED), BatchPredictor)


def test_the_version_names_the_file_and_changes_with_the_manifest(file):
    version = load(file, **TRUSTED).version
    assert version.startswith("1.2+")
    assert version.endswith(hashlib.sha256(file.read_bytes()).hexdigest()[:12])
    assert load(file, view="fused", **TRUSTED).version != version


@given(st.lists(st.floats(-15, 15, width=32), min_size=2, max_size=8), st.floats(0.3, 5))
def test_logits_and_probabilities_are_calibrated_alike(logits, temperature):
    logits = np.float32(logits)
    expected = softmax(logits.astype(float) / temperature)
    for scores, scale in ((logits, "logits"), (softmax(logits), "probabilities")):
        assert chances(scores, scale, temperature) == pytest.approx(expected, abs=1e-4)
