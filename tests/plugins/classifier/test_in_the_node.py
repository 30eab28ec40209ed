"""From the configuration in the docs, through the plugin's own process, to what is delivered."""

import hashlib
from io import BytesIO

import numpy as np
import pypdfium2
import pytest
from pydicom import dcmread

from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.runner import Runner
from embryonode.config import load_config
from embryonode.rendering.documents import render
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.bundle import bundle
from embryonode.report.json_line import json_line
from embryonode.testing.samples import Sample, simulated
from embryonode_plugins.classifier.analyser import NO_DOMAIN_CHECK, UNCALIBRATED
from tests.plugins.classifier.made import (
    BUNDLE_TABLE,
    ONNX_TABLE,
    by_monai,
    retype,
    write_bundle,
    write_onnx,
)
from tests.report.samples import RATIONALE, report_of, stack_at

CODE = "acme-fragmentation"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    weights = np.zeros((3, 16, 16, 3))
    weights[:, 5:11, 5:11, 0] = 0.02
    write_onnx(folder / "models/acme.onnx", weights.reshape(-1, 3), (1, 0, -1))
    retype(write_onnx(folder / "models/typo.onnx"), 'classes = ["slight", "severe"]')
    write_bundle(folder / "models/acme_quality")
    tables = [
        ONNX_TABLE,
        ONNX_TABLE.replace("acme", "typo"),
        BUNDLE_TABLE.replace("plugins.acme", "plugins.bundle"),
        *(f"[plugins.{name}]\nenabled = false" for name in ("blastocyst", "gardner")),
    ]
    (folder / "node.toml").write_text("\n".join(tables))
    return folder


@pytest.fixture(scope="module")
def runner(folder, models_dir):
    with load_plugins(settings=load_config(folder / "node.toml").plugins) as plugins:
        assert {*plugins.processes} == {"acme", "typo", "bundle"}
        assert [*plugins.failures] == ["typo"], plugins.failures
        yield Runner(plugins, models_dir)


@pytest.fixture(scope="module")
def cleaving(folder):
    return simulated(44).saved(folder)


def test_an_onnx_finding_is_labelled_and_names_its_model_in_every_form(runner, cleaving, folder):
    analysis = runner.analyse(cleaving)
    finding = analysis.finding(CODE)
    assert (finding.plugin, finding.confidence, finding.at_hours) == ("acme", None, 44)
    report = report_of(analysis, stacks=[stack_at(0, 44)])
    drawn = report.model_copy(
        update={"key_stacks": {0: cleaving.stacks[0]}, "newest_stack": cleaving.stacks[0]}
    )
    [pdf] = [each.content for each in render(drawn) if not each.attachment.is_picture]
    pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf))
    forms = {
        "SR": " ".join(
            str(element.value) for element in dcmread(BytesIO(encode(report))).iterall()
        ),
        "FHIR": str(bundle(report)),
        "JSON": json_line("well", analysis, RATIONALE, report.specimen),
        "PDF": " ".join(" ".join(pages).split()),
    }
    digest = hashlib.sha256((folder / "models/acme.onnx").read_bytes()).hexdigest()
    for name, text in forms.items():
        for words in (UNCALIBRATED, NO_DOMAIN_CHECK, "Model: acme 1.2+", f"SHA-256 {digest[:12]}"):
            assert words in text, name


def test_a_wrong_manifest_is_named_in_the_report(runner, cleaving):
    failures = {run.name: run.failure for run in runner.analyse(cleaving).plugins if run.failure}
    assert [*failures] == ["typo"]
    assert "gives 3 scores, but 2 classes" in failures["typo"]


def test_lime_finds_the_part_of_the_crop_that_the_network_reads(runner, cleaving):
    explanation = runner.explain(cleaving, runner.analyse(cleaving), CODE)
    centre = runner._time_points(cleaving)[0].from_crop(np.float32([[0.5, 0.5], [0.8, 0.5]]))
    weightiest = np.mean(explanation.regions[0].outline, axis=0)
    assert np.linalg.norm(weightiest - centre[0]) < np.linalg.norm(centre[1] - centre[0])


def test_a_bundle_grades_a_blastocyst_as_it_does_by_itself(runner, folder):
    blastocyst = simulated(120)
    analysis = runner.analyse(blastocyst.saved(folder))
    expected = by_monai(folder / "models/acme_quality", blastocyst.stacks[0][0])
    finding = analysis.finding("quality")
    assert (finding.plugin, finding.value) == ("bundle", ("poor", "good")[expected.argmax()])
    assert "Acme quality 0.3.1" in finding.note
    assert analysis.finding(CODE) is None


@pytest.mark.parametrize("shows", ["an empty well", "noise"])
def test_neither_speaks_of_what_is_no_embryo(runner, folder, shows):
    noise = Sample([[np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8)]])
    sample = noise if shows == "noise" else simulated(empty=True)
    analysis = runner.analyse(sample.saved(folder))
    assert [finding.code for finding in analysis.findings] == ["stage"]
    assert {"acme", "bundle"} <= {run.name for run in analysis.plugins if not run.failure}
