import typer
from typer.testing import CliRunner

from embryonode.cli.commands.plugins.listing import list_plugins
from tests.analysis.isolation.vendors import install, vendor


def listed(tmp_path, text):
    (tmp_path / "node.toml").write_text(text)
    (app := typer.Typer()).command()(list_plugins)
    result = CliRunner().invoke(app, ["--config", str(tmp_path / "node.toml")])
    return result.exit_code, " ".join(result.stdout.split())


def test_an_installed_plugin_is_not_imported_until_it_is_enabled(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    install(tmp_path, "acme", vendor(provides=("gardner",)) + "\nPath(__file__ + '.ran').touch()")
    status, text = listed(tmp_path, "")
    assert (status, "acme not enabled: add [plugins.acme]" in text) == (0, True)
    assert not (tmp_path / "acme.py.ran").exists()
    status, text = listed(tmp_path, "[plugins.acme]")
    assert (status, "not reported: gardner: gardner comes first" in text) == (0, True)
    assert (tmp_path / "acme.py.ran").exists()
    status, text = listed(tmp_path, "[plugins.acme]\nprimary = ['gardner']\n[plugins.acne]")
    assert "gardner-icm, gardner-te: the configuration makes acme primary" in text
    assert (status, "acne not loaded: It is not installed" in text) == (1, True)
