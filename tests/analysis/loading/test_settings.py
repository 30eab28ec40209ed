from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field

from embryonode.analysis.loading.plugins import load_plugins, plugins_from
from embryonode.config import load_config
from embryonode.errors import EmbryonodeError
from embryonode.sdk import hookimpl


class Device(BaseModel):
    number: int = 0


class Settings(BaseModel):
    device: Device = Device()
    threshold: float = Field(default=0.5, le=1)
    licence: str = Field(default="K-0", pattern="^K-")


def offered(table, **members):
    given = []
    hook = hookimpl(lambda settings: given.append(settings) or [])
    module = SimpleNamespace(register_findings=hook, register_tasks=hook, **members)
    return given, plugins_from({"acme": module}, {"acme": table}).failures.get("acme")


def test_every_hook_gets_the_validated_settings_without_the_nodes_keys():
    given, failure = offered({"threshold": "0.25", "shadow": False}, Settings=Settings)
    assert (given, failure) == ([Settings(threshold=0.25)] * 2, None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"treshold": 1}, "plugins.acme.treshold: unknown key. Did you mean 'threshold'?"),
        ({"shaddow": True}, "plugins.acme.shaddow: unknown key. Did you mean 'shadow'?"),
        (
            {"device": {"numbr": 1}},
            "plugins.acme.device.numbr: unknown key. Did you mean 'number'?",
        ),
        ({"threshold": 2}, "plugins.acme.threshold: Input should be less than or equal to 1."),
        ({"licence": "secret"}, "plugins.acme.licence: String should match pattern '^K-'."),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(table, message):
    assert offered(table, Settings=Settings) == ([], message)


def test_a_plugin_without_a_settings_class_refuses_settings():
    assert "takes no settings" in offered({"threshold": 1})[1]


def test_a_built_in_is_turned_off_and_has_no_limits_of_its_own():
    plugins = load_plugins(
        settings={"quality": {"enabled": False}, "gardner": {"timeout_seconds": 5}}
    )
    assert [each.name for each in plugins.analysers] == ["staging", "blastocyst", "video_grade"]
    assert list(plugins.failures) == ["gardner"]


def configured(tmp_path, text):
    (tmp_path / "node.toml").write_text(text)
    return load_config(tmp_path / "node.toml").plugins


def test_paths_start_from_the_files_folder_and_variables_override(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBRYONODE_PLUGINS__ACME__TIMEOUT_SECONDS", "7")
    monkeypatch.setenv("EMBRYONODE_PLUGINS__ACME__LICENCE", "K-1")
    table = configured(tmp_path, '[plugins.acme]\nenvironment = "env"\nmodel = "a.onnx"')["acme"]
    assert (table.environment, table.model) == (tmp_path / "env", tmp_path / "a.onnx")
    assert (table.timeout_seconds, table.own) == (7, {"licence": "K-1"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[plugins.a]\ntimeout_seconds = 0", "plugins.a.timeout_seconds: Input should be greater"),
        ("[plugins.a]\nprimary = 'gardner'", "plugins.a.primary: must be a list"),
        (
            "[plugins.a]\nprimary = ['gardner']\n[plugins.b]\nprimary = ['gardner-te']",
            "'a' and 'b' are both `primary`",
        ),
    ],
)
def test_a_mistake_in_the_nodes_keys_stops_the_configuration(tmp_path, text, message):
    with pytest.raises(EmbryonodeError, match=message):
        configured(tmp_path, text)
