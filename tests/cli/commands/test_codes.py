import json

import jwt

from embryonode.report.fhir.code_system import PUBLISHED
from tests.analysis.isolation.vendors import install
from tests.peers.certificates import KEYS, pem

HALO = """
from embryonode.sdk import FindingDefinition, hookimpl

@hookimpl
def register_findings():
    yield FindingDefinition(code="halo", meaning="Halo width", dicom_code="HALO", unit="um")
"""
EHR = """
[[destinations]]
name = "ehr"
kind = "fhir"
url = "https://ehr.example/fhir"
release = "signed"
patient_id_system = "urn:mrn"
"""


def test_the_published_code_system_is_what_the_command_prints(run):
    status, out, _ = run("codes")
    assert status == 0
    assert out == PUBLISHED.read_text("utf-8"), f"Run: embryonode codes > {PUBLISHED}"


def test_a_plugins_codes_are_printed_and_a_misspelt_one_in_a_map_is_found(
    run, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    install(tmp_path, "acme", HALO)
    mapped = 'code_system = "urn:site"\ncodes = { hallo = "H" }\n[plugins.acme]'
    (file := tmp_path / "node.toml").write_text(EHR + mapped)
    status, out, err = run("codes", "--config", file)
    assert "halo" in [each["code"] for each in json.loads(out)["concept"]]
    assert (status, "Did you mean 'halo'?" in err) == (1, True)


def test_jwks_prints_the_public_half_of_the_key_beside_the_configuration(run, tmp_path):
    (tmp_path / "smart.pem").write_text(pem(key := KEYS["RS384"]()), newline="\r\n")
    (file := tmp_path / "node.toml").write_text(EHR)
    assert "No destination uses SMART" in run("jwks", "--config", file)[2]
    file.write_text(EHR + 'client_id = "node"\nprivate_key_file = "smart.pem"')
    status, out, _ = run("jwks", "--config", file)
    [public] = json.loads(out)["keys"]
    assert (status, set(public)) == (0, {"kty", "n", "e", "kid", "alg", "use"})
    assert jwt.PyJWK(public).key.public_numbers() == key.public_key().public_numbers()
    assert "uses SMART: ehr" in run("jwks", "other", "--config", file)[2]
