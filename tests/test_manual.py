import re

from docs import conformance
from embryonode.config import load_config
from tests.requirements import ROOT


def test_the_conformance_statement_is_current():
    written = conformance.PAGE.read_text("utf-8")
    assert written == conformance.page(), "Run `python -m docs.conformance`."


def test_the_guides_configuration_loads(tmp_path):
    guide = (ROOT / "docs/connecting.md").read_text("utf-8")
    (file := tmp_path / "node.toml").write_text(re.search(r"```toml\n(.*?)```", guide, re.S)[1])
    assert [each.kind for each in load_config(file).destinations] == ["dicom", "fhir"]
