import json
import re
import tomllib

import pytest
from pydantic import TypeAdapter, ValidationError

from embryonode.delivery.settings import (
    DestinationSettings,
    DicomSettings,
    DicomwebSettings,
    FolderSettings,
    PluginDestinationSettings,
)
from tests.requirements import ROOT

PAGE = ROOT / "docs/reference/destinations.md"
KINDS = {
    "dicom": DicomSettings,
    "dicomweb": DicomwebSettings,
    "folder": FolderSettings,
    "plugin": PluginDestinationSettings,
}
EHR = {"name": "ehr", "kind": "fhir", "url": "http://127.0.0.1/fhir"}
parse = TypeAdapter(DestinationSettings).validate_python


def as_typed(default):
    return "none" if default in (None, {}) else f"`{json.dumps(default)}`"


def table_rows():
    fields = {key: f for model in KINDS.values() for key, f in model.model_fields.items()}
    del fields["kind"]
    for key, field in fields.items():
        kinds = [kind for kind, model in KINDS.items() if key in model.model_fields]
        default = "required" if field.is_required() else as_typed(field.default)
        kinds = "all" if len(kinds) == len(KINDS) else ", ".join(kinds)
        yield f"| `{key}` | {kinds} | {default} | {field.description} |"


def test_the_manuals_example_loads_and_its_table_is_current():
    page = PAGE.read_text("utf-8")
    example = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    assert [parse(table).kind for table in example["destinations"]] == list(KINDS)[:3]
    assert "\n".join(table_rows()) in page


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (EHR | {"patient_id_system": "urn:s"}, "release"),
        (EHR | {"release": "all"}, "set `patient_id_system` or `issuers`"),
        (EHR | {"release": "all", "issuers": {"A": "MRN"}}, "is a URI"),
        (EHR | {"url": "http://user:secret@127.0.0.1/"}, "base URL alone"),
        ({"name": "p", "kind": "dicom", "ae_title": "A" * 17, "host": "h", "port": 1}, "AE title"),
        ({"name": "my pacs", "kind": "folder", "path": "out"}, "letters, digits"),
    ],
)
def test_an_unsafe_or_malformed_destination_is_refused_by_its_cause(table, cause):
    with pytest.raises(ValidationError, match=cause):
        parse(table)


def test_an_unlisted_issuer_never_falls_back_on_the_default_system():
    settings = parse(
        EHR | {"release": "all", "patient_id_system": "urn:s", "issuers": {"A": "urn:a"}}
    )
    assert [settings.system_for(issuer) for issuer in ("", "A", "B")] == ["urn:s", "urn:a", None]
