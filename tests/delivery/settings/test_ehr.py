import re
import tomllib

import pytest
from pydantic import ValidationError

from embryonode.config import Config, load_config
from embryonode.delivery.settings import FhirSettings, Hl7Settings
from embryonode.delivery.settings.base import Target
from embryonode.delivery.settings.ehr import SCOPES
from embryonode.errors import EmbryonodeError
from tests.requirements import ROOT

PAGE = ROOT / "docs/reference/ehr.md"
FHIR = {"name": "ehr", "kind": "fhir", "url": "https://ehr.example/fhir", "release": "all"}
FHIR |= {"patient_id_system": "urn:s"}
SMART = FHIR | {"client_id": "node", "private_key_file": "key.pem"}
HL7 = {"name": "lis", "kind": "hl7", "host": "lis.example", "port": 2575}
LIS = HL7 | {"release": "all", "assigning_authority": "A", "code_system": "L"}


def table_of(model):
    for key, field in model.model_fields.items():
        if key not in (*Target.model_fields, "kind"):
            default = "required" if field.is_required() else field.default
            words = {"None": "none", "{}": "none", "False": "false", str(SCOPES): "see below"}
            yield f"| `{key}` | {words.get(str(default), default)} | {field.description} |"


@pytest.mark.parametrize("model", [FhirSettings, Hl7Settings])
def test_the_manuals_table_of_keys_is_current(model):
    table = "\n".join(table_of(model))
    assert f"|---|\n{table}\n\n" in PAGE.read_text("utf-8"), table


def test_the_manuals_examples_load_and_it_lists_the_default_scopes():
    page = PAGE.read_text("utf-8")
    examples = [
        Config(**tomllib.loads(each)) for each in re.findall("```toml\n(.*?)```", page, re.S)
    ]
    assert [each.destinations[0].kind for each in examples] == ["fhir", "hl7", "hl7"]
    assert re.findall(r"system/\w+\.\w+", page) == list(SCOPES)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (FHIR | {"token_url": "https://ehr.example/token"}, "needs `client_id`"),
        (FHIR | {"client_id": "node"}, "`private_key_file`"),
        (SMART | {"token_file": "token"}, "only one of SMART"),
        (SMART | {"url": "http://ehr.example/fhir"}, "https"),
        (SMART | {"token_url": "http://login.example/token"}, "https"),
        (FHIR | {"token_file": "token", "url": "http://ehr.example/fhir"}, "https"),
        (FHIR | {"codes": {"stage": "S"}}, "set `code_system`"),
        (FHIR | {"codes": {"stage": {"code": "S", "system": "L"}}}, "must be a URI"),
        (HL7 | {"assigning_authority": "A"}, "release"),
        (HL7 | {"release": "all"}, "set `assigning_authority` or `issuers`"),
        (LIS | {"sending_facility": "A|B"}, "NAME or NAME"),
        (LIS | {"codes": {"stage": "S\r"}}, "on one line"),
        (LIS | {"codes": {"stgae": "S"}}, "Did you mean 'stage'"),
        (LIS | {"codes": {"tsb": "S"}}, "Did you mean 'tSB'"),
        (LIS | {"codes": {"4-cell": "S"}}, "Did you mean 'stage:4-cell'"),
    ],
)
def test_an_unsafe_or_malformed_destination_is_refused_by_its_cause(table, cause):
    with pytest.raises(ValidationError, match=cause):
        Config(destinations=[table])


def test_an_enabled_plugin_may_define_a_finding_but_no_value_of_the_nodes(tmp_path):
    mapped = {"halo": "H", "halo:wide": "W", "blastocyst-basis:forecast": "F"}
    config = Config(destinations=[LIS | {"codes": mapped}], plugins={"acme": {}})
    assert config.destinations[0].site_codes.keys() == mapped.keys()
    for code, meant in (("stage:4cell", "stage:4-cell"), ("en:rnak", "en:rank")):
        with pytest.raises(ValidationError, match=f"Did you mean '{meant}'"):
            Config(destinations=[LIS | {"codes": {code: "X"}}], plugins={"acme": {}})


def test_a_misspelt_key_in_a_mapped_code_is_named(tmp_path):
    table = "".join(f"{key} = {value!r}\n" for key, value in LIS.items())
    mapped = 'codes.stage = { code = "S", dispaly = "Stage" }'
    (file := tmp_path / "node.toml").write_text(f"[[destinations]]\n{table}{mapped}")
    with pytest.raises(EmbryonodeError, match="Did you mean 'display'"):
        load_config(file)
