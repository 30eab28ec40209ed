import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto
from PIL import Image
from scipy.special import expit, softmax

from embryonode_plugins.classifier.definition import define
from embryonode_plugins.classifier.manifest import Manifest, ModelError, OnnxManifest
from embryonode_plugins.classifier.onnx_input import Preparation
from tests.plugins.classifier.made import IMAGE, MANIFEST, Frame, judge, load, retype, write_onnx

WEIGHTS = np.random.default_rng(0).normal(0, 0.03, (3 * 16 * 16, 3))
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
SURE = {"temperature": 1, "checked_here": True}


@pytest.fixture
def file(tmp_path):
    return write_onnx(tmp_path / "acme.onnx")


def chance(analyser, image=IMAGE):
    finding = judge(analyser).model_copy(update={"value": "severe"})
    return analyser.predict_batch(None, finding, image[None])[0]


@pytest.mark.parametrize(
    ("shape", "axes"), [(("n", 3, 16, 16), (2, 0, 1)), ((1, 16, 16, 3), (0, 1, 2))]
)
def test_the_network_gets_what_the_manifest_says_in_the_layout_of_the_file(file, shape, axes):
    large = np.random.default_rng(2).integers(0, 256, (40, 40), np.uint8)
    small = np.asarray(Image.fromarray(large).resize((16, 16), Image.BILINEAR))
    example = ((small[..., None] / 255 - MEAN) / STD).transpose(axes)
    analyser = load(write_onnx(file, WEIGHTS, (0, 0, 0), shape=shape))
    assert chance(analyser, large) == pytest.approx(softmax(example.ravel() @ WEIGHTS)[2], abs=1e-5)


@pytest.mark.parametrize(("colour", "value"), [("rgb", "slight"), ("bgr", "severe")])
def test_a_field_keeps_its_colours_in_the_stated_order(file, colour, value):
    write_onnx(file, np.repeat(np.eye(3), 256, axis=0), (0, 0, 0))
    red = np.broadcast_to(np.uint8([220, 90, 20]), (30, 40, 3))
    analyser = load(file, colour=colour, region="field", fit="stretch")
    assert judge(analyser, Frame(red)).value == value


def test_a_wide_field_is_cut_or_stretched(file):
    field = np.pad(np.zeros((16, 32), np.uint8), ((0, 0), (8, 8)), constant_values=255)
    retype(file, "mean", "std", "pixel_range = [-1, 1]", 'region = "field"')
    for fit, edge in (("centre", -1), ("stretch", 1)):
        manifest = OnnxManifest.read(file.with_suffix(".toml"), {"fit": fit})
        assert Preparation(manifest, [1, 1, 16, 16], "tensor(float)")(field)[0, 0, 0, 0] == edge


def test_a_network_of_bytes_gets_the_grey_levels(file):
    write_onnx(file, WEIGHTS[:256] / 99, (0, 0, 0), shape=(1, 1, 16, 16), type=TensorProto.UINT8)
    analyser = load(retype(file, "mean", "std", "pixel_range = [0, 255]"))
    assert chance(analyser) == pytest.approx(softmax(IMAGE.ravel() @ WEIGHTS[:256] / 99)[2])


def test_monai_transforms_follow_the_scaling(file):
    write_onnx(file, WEIGHTS, (0, 0, 0))
    retype(file, "mean", "std", 'transforms = [{ name = "NormalizeIntensity" }]')
    example = np.tile(((IMAGE - IMAGE.mean()) / IMAGE.std()).ravel(), 3)
    assert chance(load(file)) == pytest.approx(softmax(example @ WEIGHTS)[2], abs=1e-5)


@pytest.mark.parametrize(
    ("last", "outputs"), [("Identity", "logits"), ("Sigmoid", "probabilities")]
)
def test_a_single_output_scores_the_second_class(file, last, outputs):
    write_onnx(file, bias=(-1,), last=last)
    finding = judge(load(file, classes=["slight", "severe"], outputs=outputs, **SURE))
    assert (finding.value, finding.confidence) == ("slight", round(expit(1), 2))


def test_weights_kept_beside_the_file_count_in_the_version(file):
    before = load(write_onnx(file, WEIGHTS, external="weights.bin")).version
    (file.parent / "weights.bin").write_bytes(np.float32(-WEIGHTS).tobytes())
    assert load(file).version != before


def test_a_manifest_from_notepad_reads_the_same(file):
    before = load(file).version
    file.with_suffix(".toml").write_text(MANIFEST, "utf-8-sig", newline="\r\n")
    assert load(file).version == before


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["colour", 'color = "grey"'], "`color` is no key.*Did you mean `colour`"),
        (['colour = "gray"'], '`colour` is wrong: give "grey"'),
        (['colour = "rgb"'], "Crops and fused images are grey"),
        (["classes"], "`classes` is missing: give them in output order"),
        (['classes = "slight, severe"'], "`classes` is wrong"),
        (["classes = [slight, severe]"], "acme.toml is not TOML.*line 12"),
        (['classes = ["a", "b"]'], "gives 3 scores, but 2 classes"),
        (['classes = ["a", "b", "A "]'], "one class twice"),
        (['classes = ["a", "b", ""]'], "1 to 64 characters"),
        (["pixel_range"], "`pixel_range` is missing"),
        (["pixel_range = [0, 255]"], "`mean` is not on the scale"),
        (["mean = [123.7, 116.3, 103.5]"], "`mean` is not on the scale"),
        (["mean = [0,485, 0,456, 0,406]"], "`mean` is not on the scale"),
        (["mean = [0.4, 0.5]"], "one for each channel: 3"),
        (["std"], "both `mean` and `std`"),
        (["version = 1.10"], "`version` is wrong: give text in quotes"),
        (["size = 224"], "`size` is 224 x 224, but the network takes 16 x 16"),
        (['size = "16x16"'], "`size` is wrong"),
        (['stages = ["8-cell"]'], r"'8-cell' is not one of .*8\+-cell"),
        (['stages = ["empty"]'], "'empty' is not one of"),
        (['outputs = "probabilities"'], "are no probabilities"),
        (['region = "field"'], "Give `fit`"),
        (["temperature = true"], "`temperature` is wrong"),
        (["temperature = 0"], "a number above 0"),
        (['finding = "gardner_icm"'], "letters, digits and hyphens"),
        (['finding = "Quality"', "meaning"], "Did you mean `quality`"),
        (['finding = "quality"'], "Leave `meaning` out"),
        (['finding = "quality"', "meaning"], "'slight' is no value of 'quality'.*good, poor"),
        (['finding = "stage"', "meaning"], "cannot come from a classifier"),
        (['domain = { output = "ood", limit = 1 }'], "no output 'ood', only scores"),
        (['domain = { output = "scores", limit = 1 }'], "A domain check needs another"),
        (['[domain] \noutput = "a"\nlimit = 1\ntemperature = 2'], "Put tables last"),
        (['transforms = [{ name = "Normalise" }]'], "'Normalise' cannot be made"),
    ],
)
def test_a_wrong_manifest_is_refused_with_its_cause(file, lines, message):
    with pytest.raises(ModelError, match=message):
        load(retype(file, *lines))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"last": "Softmax"}, 'Write outputs = "probabilities"'),
        ({"shape": ("n", 3, "h", "w")}, "Give the `size`"),
        ({"shape": (8, 3, 16, 16)}, "batches of 8"),
        ({"shape": (1, 3, 7, 16, 16)}, "Export it as"),
        ({"shape": (1, 3, 16, 24)}, "not square"),
        ({"type": TensorProto.UINT8}, "takes bytes"),
        ({"bias": (0, np.nan, 0)}, "not a number"),
        ({"outputs": ["scores", "novelty"]}, "Name the one with the scores"),
    ],
)
def test_a_network_that_is_not_as_described_is_refused(file, network, message):
    with pytest.raises(ModelError, match=message):
        load(write_onnx(file, **network))


def test_missing_and_broken_files_are_named(file):
    with pytest.raises(ModelError, match=r"acme\.toml is neither"):
        load(file.with_suffix(".toml"))
    with pytest.raises(ModelError, match="does not exist"):
        load(file.with_stem("other"))
    file.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ModelError, match=r"acme\.onnx is no ONNX model"):
        load(file)
    file.with_suffix(".toml").unlink()
    with pytest.raises(ModelError, match=r"Write .*acme\.toml, with finding"):
        load(file)


@given(st.sets(st.text("abcé +/-12", min_size=1, max_size=30).map(str.strip).filter(bool)))
def test_every_class_gets_a_dicom_code_of_its_own_whatever_the_order(names):
    manifest = Manifest(finding="acme", meaning="A", stages="any", region="crop", view="plane")
    classes = sorted(names | {"x", "y"})
    choices = define(manifest, classes).choices
    assert len({choice.dicom_code for choice in choices}) == len(classes)
    assert define(manifest, classes[::-1]).choices == choices[::-1]


def test_onnx_needs_no_torch(file):
    script = (
        "import sys, embryonode_plugins.classifier as c;"
        "c.register_analysers(c.Settings(name='a', model=sys.argv[1]));"
        "print({'torch', 'monai', 'cv2', 'onnx', 'onnxruntime', 'scipy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, file]) == b"{'onnxruntime'}\n"
