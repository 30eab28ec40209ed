import json
import os
import pickle
import re
import zoneinfo
from pathlib import Path

import pytest
import structlog
from hypothesis import given
from hypothesis import strategies as st

from embryonode.config import DESTINATION_KINDS, SECTIONS, Config, load_config
from embryonode.errors import EmbryonodeError
from tests.requirements import ROOT

MINIMAL = ROOT / "config/minimal.toml"
PACS = '[[destinations]]\nname = "pacs"\nkind = "dicom"\nae_title = "P"\nhost = "h"\nport = 1\n'


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("EMBRYONODE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "node.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "node.toml")

    return load


@pytest.mark.parametrize("example", sorted((ROOT / "config").glob("*.toml")), ids=lambda p: p.name)
def test_each_example_loads(example):
    assert len(load_config(example).destinations) == 2


def test_defaults_listen_on_loopback_and_send_nothing():
    config = load_config()
    assert config.dicom.host.is_loopback
    assert config.destinations == ()


def test_paths_start_from_the_files_folder(load, tmp_path):
    config = load('models_dir = "~/m"\n[[destinations]]\nname = "f"\nkind = "folder"\npath = "out"')
    assert config.data_dir == tmp_path / "var"
    assert config.destinations[0].path == tmp_path / "out"
    assert config.models_dir == Path.home() / "m"


def test_a_file_from_notepad_loads(load):
    assert load("[dicom]\r\nport = 104\r\n", "utf-8-sig").dicom.port == 104


def test_variables_override_single_keys(monkeypatch):
    monkeypatch.setenv("EMBRYONODE_DATA_DIR", "/elsewhere")
    monkeypatch.setenv("EMBRYONODE_TIME_ZONE", "Asia/Tokyo")
    monkeypatch.setenv("EMBRYONODE_DICOM__PORT", "104")
    monkeypatch.setenv("EMBRYONODE_DICOM__ALLOWED_SENDERS", '["A", "B"]')
    monkeypatch.setenv("EMBRYONODE_DESTINATIONS__PACS__PORT", "2000")
    monkeypatch.setenv("EMBRYONODE_DESTINATIONS__PACS__AE_TITLE", "1234")
    config = load_config(MINIMAL)
    assert (config.data_dir, config.time_zone.key) == (Path("/elsewhere"), "Asia/Tokyo")
    assert config.dicom.port == 104
    assert [each.ae_title for each in config.dicom.allowed_senders] == ["A", "B"]
    assert config.dicom.quiet_seconds == 5
    pacs, export = config.destinations
    assert (pacs.port, pacs.ae_title, pacs.host, export.name) == (
        2000,
        "1234",
        "127.0.0.1",
        "export",
    )


def test_a_variable_can_replace_all_destinations(monkeypatch):
    folder = {"name": "f", "kind": "folder", "path": "/out"}
    monkeypatch.setenv("EMBRYONODE_DESTINATIONS", json.dumps([folder]))
    assert [each.name for each in load_config(MINIMAL).destinations] == ["f"]


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("DICOM__PORT", "many", "EMBRYONODE_ variables:\n  dicom.port"),
        ("DICOM__PROT", "1", "Did you mean 'port'"),
        ("DICOM__HOST", "0.0.0.0", "allowed_senders"),
        ("DESTINATIONS__PAX__PORT", "1", "or destination named 'pax'"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variable, value, message):
    monkeypatch.setenv(f"EMBRYONODE_{variable}", value)
    with pytest.raises(EmbryonodeError, match=message):
        load_config(MINIMAL)


def test_a_variable_with_one_underscore_is_not_ignored_in_silence(monkeypatch):
    monkeypatch.setenv("EMBRYONODE_DICOM_PORT", "104")
    with structlog.testing.capture_logs() as log:
        assert load_config().dicom.port == 11112
    assert log[0]["use"] == "EMBRYONODE_DICOM__PORT"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('datadir = "x"', "datadir: unknown key. Did you mean 'data_dir'?"),
        ("[dicom]\nquiet_secs = 1", "dicom.quiet_secs: unknown key. Did you mean 'quiet_seconds'?"),
        ("[DICOM]\nport = 1", "Did you mean 'dicom'?"),
        (PACS + "timeout = 3", "destinations[1].timeout: unknown key. Did you mean 'timeout_sec"),
        ('[dicom]\ndata_dir = "x"', "It belongs above the first heading."),
        ("quiet_seconds = 1", "It belongs under [dicom]."),
        ("[web]\nzzz = 1", "The keys here are host, port, url,"),
        ('[dicom]\nhost = "0.0.0.0"', "allowed_senders"),
        ('[dicom]\nae_title = "SEVENTEEN_LETTERS"', "1 to 16 ASCII characters"),
        ("[dicom]\nquiet_seconds = nan", "dicom.quiet_seconds"),
        ('time_zone = "Paris"', "time_zone: invalid timezone"),
        (PACS + PACS, "two destinations are named 'pacs'"),
        (PACS.replace("dicom", "ftp"), "`kind` must be one of dicom, dicomweb, fhir"),
        (PACS.replace("[[destinations]]", "[destinations]"), "[[...]] for tables"),
        ('[[destinations]]\nname="e"\nkind="fhir"\nurl="http://h"', "release: Field required"),
        ("port 104", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, text, message):
    with pytest.raises(EmbryonodeError, match=re.escape(message)):
        load(text)


def test_a_wider_address_is_accepted_with_allowed_senders(load):
    assert not load('[dicom]\nhost = "0.0.0.0"\nallowed_senders = ["P"]').dicom.host.is_loopback


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EmbryonodeError, match=r"absent\.toml"):
        load_config(tmp_path / "absent.toml")


MODELS = {"": Config, **SECTIONS, **DESTINATION_KINDS}
KEYS = sorted({key for model in MODELS.values() for key in model.model_fields})
VALUES = ["1", "-1", "true", '""', '"dicom"', '"../x"', "[]", "[1]", "[{}]", "{}", "2020-01-01"]


@given(
    heading=st.sampled_from(["", "[dicom]", "[web]", "[[destinations]]", PACS]),
    pairs=st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3),
)
def test_any_mix_of_keys_and_values_loads_or_is_explained(tmp_path_factory, heading, pairs):
    file = tmp_path_factory.getbasetemp() / "mixed.toml"
    file.write_text("\n".join([heading, *(f"{key} = {value}" for key, value in pairs.items())]))
    try:
        outcome = load_config(file)
    except EmbryonodeError as error:
        outcome = str(error)
    assert isinstance(outcome, Config) or "mixed.toml" in outcome


def test_the_manual_lists_each_key_with_its_default_and_meaning():
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    rows = set()
    for section, model in {"": Config, **SECTIONS}.items():
        for key, field in model.model_fields.items():
            if field.description:
                name = f"{section}.{key}".lstrip(".")
                fixed = field.default_factory is None and field.default not in (None, (), {}, "")
                spelt = str(field.default).replace("False", "false").replace("True", "true")
                default = re.escape(f"`{spelt}`") if fixed else "[^|`]+"
                assert re.search(
                    rf"\| `{name}` \| {default} \| {re.escape(field.description)}", manual
                )
                rows.add(name)
    assert set(re.findall(r"^\| `([a-z_.]+)` \|", manual, re.MULTILINE)) == rows


EHR_TABLE = """
[[destinations]]
name = "main-ehr"
kind = "fhir"
url = "https://ehr.example/fhir"
release = "all"
patient_id_system = "urn:s"
"""


@pytest.mark.parametrize(
    ("text", "variable"),
    [
        ('database_url = "hunter2"', "EMBRYONODE_DATABASE_URL"),
        ('[web]\noidc_secret = "hunter2"', "EMBRYONODE_WEB__OIDC_SECRET"),
        (EHR_TABLE + 'token = "hunter2"', "EMBRYONODE_DESTINATIONS__MAIN_EHR__TOKEN"),
    ],
)
def test_a_secret_in_the_file_is_refused_and_not_quoted(tmp_path, text, variable):
    (tmp_path / "node.toml").write_text(text)
    with pytest.raises(EmbryonodeError, match=f"Set the variable {variable},") as refusal:
        load_config(tmp_path / "node.toml")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("secret", ["hunter2", "123456", "null", '{"a": 1}'])
def test_a_peers_secret_comes_from_a_variable_as_it_is(tmp_path, monkeypatch, secret):
    (tmp_path / "node.toml").write_text(EHR_TABLE)
    monkeypatch.setenv("EMBRYONODE_DESTINATIONS__MAIN_EHR__TOKEN", secret)
    [ehr] = load_config(tmp_path / "node.toml").destinations
    assert ehr.token.get_secret_value() == secret


def test_it_reaches_a_child_process_where_the_machines_zone_is_a_plain_file():
    with (Path(zoneinfo.TZPATH[0]) / "Europe/Paris").open("rb") as file:
        config = Config(laboratory="IVF")
        config.__dict__["time_zone"] = zoneinfo.ZoneInfo.from_file(file)
    assert pickle.loads(pickle.dumps(config)).laboratory == "IVF"
