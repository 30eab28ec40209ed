from typer.testing import CliRunner

from embryonode.cli.commands.models import app
from tests.analysis.isolation.vendors import install

UNTRAINED = """
from pathlib import Path
from embryonode.sdk import Recipe, hookimpl

@hookimpl
def register_tasks():
    yield Recipe("acme", "acme", bundle=Path(__file__).parent / "model")
"""


def test_a_vendors_missing_bundle_is_named_and_hides_no_other_model(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    install(tmp_path, "acme", UNTRAINED)
    (file := tmp_path / "node.toml").write_text("[plugins.acme]")
    result = CliRunner().invoke(app, ["list", "--config", str(file), "--dir", str(tmp_path)])
    assert result.exit_code == 0
    assert f"{tmp_path / 'model'} is not a model bundle" in result.stdout
    assert "staging" in result.stdout
    assert "run `embryonode models pull`" in result.stdout
