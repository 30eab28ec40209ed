import re

from docs import conformance
from embryonode.config import load_config
from embryonode.config.watch import WatchSettings
from tests.requirements import ROOT


def test_the_conformance_statement_is_current():
    written = conformance.PAGE.read_text("utf-8")
    assert written == conformance.page(), "Run `python -m docs.conformance`."


def test_the_guides_configuration_loads(tmp_path):
    guide = (ROOT / "docs/connecting.md").read_text("utf-8")
    (file := tmp_path / "node.toml").write_text(re.search(r"```toml\n(.*?)```", guide, re.S)[1])
    assert [each.kind for each in load_config(file).destinations] == ["dicom", "fhir"]


def test_every_key_of_a_watched_folder_is_described():
    page = (ROOT / "docs/reference/watched-folder.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)` \|", page, re.M) == list(WatchSettings.model_fields)
