"""docs/reference/sdk.md against the code. end_to_end/test_tutorial.py follows the tutorial."""

import re
import shutil

import pytest

from embryonode import sdk
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.config import Config
from embryonode.sdk.offers import HOOKS
from embryonode.testing import simulated
from embryonode.testing.batches import judge_batches
from embryonode.testing.bench import Bench
from embryonode.testing.contract import CHECKS
from embryonode.testing.scaffold import scaffold
from embryonode.testing.subjects import subjects_at
from embryonode_plugins.quality.task import BUNDLE
from tests.requirements import ROOT

MANUAL = (ROOT / "docs/reference/sdk.md").read_text()
PROSE = re.sub(r"```.*?```", "", MANUAL, flags=re.S)
QUOTED = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", PROSE))))


def first_column(heading):
    section = PROSE.split(f"\n## {heading}\n")[1].split("\n#")[0]
    return re.findall(r"^\| (.*?) \|", section, re.M)[1:]


def test_it_names_all_that_the_sdk_exports_and_every_field():
    models = (sdk.Finding, sdk.FindingDefinition, PluginSettings)
    fields = {field for model in models for field in model.model_fields}
    assert {*sdk.__all__, *fields} - QUOTED == set()


def test_it_names_no_class_or_constant_that_the_sdk_lacks():
    others = {"SDK", "Settings", "NAME", "PATH", "Sample", "PluginTests", "False"}
    assert {name for name in QUOTED if name[0].isupper()} - others - {*sdk.__all__} == set()


def test_it_lists_exactly_the_hooks_and_the_checks():
    assert first_column("Hooks") == [f"`{hook}`" for hook in HOOKS]
    assert first_column("The contract") == list(CHECKS)


@pytest.mark.parametrize(
    ("name", "protocol"), [("embryo", sdk.Embryo), ("point", sdk.TimePoint), ("model", sdk.Model)]
)
def test_it_lists_exactly_what_an_analyser_can_ask(name, protocol):
    members = {member for member in vars(protocol) if not member.startswith("_")}
    assert set(re.findall(rf"`{name}\.(\w+)", PROSE)) == members


def test_its_grader_gives_an_evidence_map_and_can_be_explained(tmp_path, models_dir):
    package = scaffold("acme", tmp_path) / "embryonode_acme"
    shutil.copytree(BUNDLE, package / "model")
    hook = "from embryonode.sdk import hookimpl\nregister_analysers = hookimpl(lambda: [Grader()])"
    (package / "__init__.py").write_text(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1] + hook)
    [subject] = subjects_at(package.parent, Config(models_dir=models_dir))
    with Bench(subject) as bench:
        trial = bench.run(bench.record_of(simulated(118)))
        assert trial.failure is None
        assert trial.findings["quality"].evidence_map
        assert str(judge_batches(bench, [trial])) == "For quality."
