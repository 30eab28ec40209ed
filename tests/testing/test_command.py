import cv2
import numpy as np
import pytest

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Finding
from embryonode.testing import simulated
from embryonode.testing.bench import Bench
from embryonode.testing.subjects import subjects_at
from tests.plugins.classifier.made import write_onnx


def words(output):
    return " ".join(output.split())


def test_a_breach_on_the_vendors_own_embryo_fails_the_command(run, package, tmp_path):
    cv2.imwrite(str(image := tmp_path / "mine.png"), simulated().stacks[0][0][:480])
    folder = package("assert embryo.time_points[-1].planes()[0].shape == (500, 500)")
    status, output, _ = run("plugins", "check", folder, "--embryo", image)
    assert status == 1
    assert "failed your embryos On" in words(output)
    assert "It fails 1 of the checks." in output


@pytest.mark.parametrize(
    ("file", "old", "new", "advice"),
    [
        ("embryonode_acme/analyser.py", "numpy", "absent_library", "under `dependencies`"),
        ("embryonode_acme/__init__.py", "@hookimpl\ndef register_a", "def register_a", "@hookimpl"),
    ],
)
def test_a_package_that_cannot_load_fails_with_advice(run, package, file, old, new, advice):
    path = (folder := package()) / file
    path.write_text(path.read_text().replace(old, new))
    status, output, _ = run("plugins", "check", folder)
    assert (status, advice in words(output)) == (1, True)


@pytest.mark.parametrize(
    ("dependency", "risky"),
    [("Embryonode>=0.1", True), ("embryonode-acme", False), ("embryonode @ file:///x.whl", False)],
)
def test_a_dependency_that_would_be_fetched_as_the_node_is_noticed(package, dependency, risky):
    file = package() / "pyproject.toml"
    file.write_text(file.read_text().replace("numpy>=2", dependency))
    assert subjects_at(file, Config())[0].requires_the_node == risky


def test_a_path_that_is_no_plugin_is_told_what_would_be(run, tmp_path):
    for path, fault in ((tmp_path, "is no plugin"), (tmp_path / "absent", "does not exist")):
        status, _, errors = run("plugins", "check", path)
        assert (status, fault in errors, "pyproject.toml" in errors) == (1, True, True)


def test_a_classifier_without_code_is_checked_by_its_path(run, tmp_path, models_dir):
    weights = np.random.default_rng(0).normal(0, 0.01, (3 * 16 * 16, 3))
    write_onnx(model := tmp_path / "acme.onnx", weights)
    status, output, _ = run("plugins", "check", model)
    assert status == 0, output
    assert "ok an answer ok determinism ok predict_batch" in words(output)


def test_a_model_without_its_manifest_is_sent_to_its_own_page(run, tmp_path):
    (model := tmp_path / "acme.onnx").touch()
    status, output, _ = run("plugins", "check", model)
    assert (status, "docs/reference/no-code-plugins.md" in output) == (1, True)


def test_a_vendors_test_can_stand_in_for_other_plugins_and_hears_of_a_failure(package):
    folder = package("assert embryo.findings['stage'].value == 'morula', 'Too young.'")
    [subject] = subjects_at(folder, Config())
    with Bench(subject) as plugin:
        found = plugin.analyse(simulated(), given=[Finding(code="stage", value="morula")])
        assert list(found) == ["acme-roundness"]
        with pytest.raises(EmbryonodeError, match="Too young"):
            plugin.analyse(simulated(), given=[Finding(code="stage", value="2-cell")])
