"""Authentication, rate limits, paging and checks, through a gateway to Medplum's router."""

import json
import select
import socket
from base64 import b64encode
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from embryonode.delivery.fhir.server import MAX_PAGES
from embryonode.delivery.fhir.smart import signing_key
from embryonode.delivery.outcomes import (
    HeldError,
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
)
from embryonode.errors import EmbryonodeError
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import server_context
from tests.delivery.charts import (
    MACHINE,
    SIGNED,
    ZOE,
    at,
    chart,
    current_values,
    send,
    settings_for,
    staged,
)
from tests.peers.certificates import KEYS, Authority, pem
from tests.peers.gateway import gateway_to
from tests.report.samples import PATIENT, PATIENT_SYSTEM
from tests.report.signatures import withdrawal_of

REPORT = staged("2-cell")


def registered(gateway, algorithm="ES384", **keys):
    keys |= {"client_id": "node", "private_key": pem(KEYS[algorithm]())}
    gateway.clients["node"] = signing_key(settings_for(gateway, **keys)).public_set
    return at(gateway, **keys)


@pytest.mark.parametrize(("algorithm", "transactions"), [("RS384", True), ("ES384", False)])
def test_one_smart_token_with_the_default_scopes_serves_a_reports_whole_life(
    gateway, algorithm, transactions
):
    gateway.transactions = transactions
    destination = registered(gateway, algorithm, key_id="2027-a")
    send(destination, MACHINE, SIGNED)
    destination.withdraw(withdrawal_of(MACHINE, SIGNED))
    assert gateway.assertions == [{"alg": algorithm, "kid": "2027-a", "typ": "JWT"}]
    assert gateway.medplum.search("DiagnosticReport")[0]["status"] == "entered-in-error"
    assert "d" not in gateway.clients["node"]["keys"][0]


def test_an_expired_token_is_renewed_before_it_is_used(gateway):
    gateway.token_seconds = 0
    registered(gateway, token_url=f"{gateway.origin}/token").deliver(REPORT)
    assert len(gateway.assertions) == len(gateway.requests) > 5


def test_a_token_revoked_in_mid_delivery_is_replaced_and_the_delivery_goes_on(gateway):
    gateway.after = lambda *request: gateway.tokens.clear() if "Report" in request[1] else None
    registered(gateway).deliver(REPORT)
    assert (current_values(gateway.medplum), len(gateway.assertions)) == ({"stage": "2 cells"}, 3)


def test_a_server_that_refuses_fresh_tokens_too_is_not_asked_for_ever(gateway):
    gateway.before = lambda _, path: (401, {}, {}) if "Patient" in path else None
    with pytest.raises(ShutOutError, match=r"401.*credentials"):
        registered(gateway).deliver(REPORT)
    assert len(gateway.assertions) == 2


@pytest.mark.parametrize("status", [200, 302, 404])
def test_a_proxy_in_front_of_a_server_that_is_starting_is_asked_again(gateway, status):
    gateway.before = lambda *request: (status, {}, {})
    with pytest.raises(ShutOutError):
        at(gateway).deliver(REPORT)


def test_an_unregistered_key_and_a_missing_scope_say_how_to_mend_them(gateway):
    with pytest.raises(ShutOutError, match=r"403.*`scopes`"):
        registered(gateway, scopes=["system/Patient.rs"]).deliver(REPORT)
    stranger = at(gateway, client_id="node", private_key=pem(KEYS["ES384"]()))
    with pytest.raises(ShutOutError, match=r"invalid_client.*embryonode jwks"):
        stranger.check()


@pytest.mark.parametrize(
    ("key", "cause"),
    [(pem(ec.generate_private_key(ec.SECP256R1())), "P-384"), ("hunter2", "private key in PEM")],
    ids=["P-256", "no key"],
)
def test_a_key_that_smart_cannot_use_is_refused_unquoted(gateway, key, cause):
    with pytest.raises(RefusedError, match=cause) as refused:
        at(gateway, client_id="node", private_key=key).check()
    assert key not in str(refused.value)


def test_neither_discovery_nor_a_next_link_leads_to_a_server_that_is_not_configured(gateway):
    gateway.medplum.add_patient(PATIENT_SYSTEM, PATIENT.id)
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        other = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        gateway.page_size = 1
        for base in (f"{other}/fhir/r4", f"{gateway.url}x", f"{gateway.url}/../x"):
            gateway.next_base = base
            with pytest.raises(RefusedError, match="is not followed"):
                at(gateway).deliver(REPORT)
        gateway.token_endpoint = f"{other}/token"
        with pytest.raises(RefusedError, match="set `token_url`"):
            registered(gateway).deliver(REPORT)
        assert select.select([elsewhere], [], [], 0)[0] == []


def test_a_token_file_is_read_again_after_it_has_expired(gateway, tmp_path):
    gateway.authorization = "Bearer new"
    (file := tmp_path / "token").write_text("old\n")
    destination = at(gateway, token_file=file)
    with pytest.raises(ShutOutError, match="renew"):
        destination.deliver(REPORT)
    file.write_text("\ufeffnew\r\n")
    destination.deliver(REPORT)
    assert current_values(gateway.medplum) == {"stage": "2 cells"}


@pytest.mark.parametrize("token", ["hunter\n2", "hunter\N{EN DASH}2"])
def test_a_mangled_token_is_refused_unquoted(gateway, token):
    with pytest.raises(EmbryonodeError, match="token") as refused:
        at(gateway, token=token).check()
    assert "hunter" not in str(refused.value)


def test_basic_authentication_is_sent_and_a_wrong_password_is_tried_once(gateway):
    gateway.authorization = f"Basic {b64encode('node:pä:ss'.encode()).decode()}"
    with pytest.raises(UnauthenticatedError, match="401"):
        at(gateway, user="node", password="wrong").deliver(REPORT)
    assert len(gateway.requests) == 1
    at(gateway, user="node", password="pä:ss").deliver(REPORT)
    assert current_values(gateway.medplum) == {"stage": "2 cells"}


def test_both_sides_show_certificates_and_a_fault_in_either_is_explained(ehr, tmp_path):
    authority = Authority(tmp_path)
    with gateway_to(ehr, server_context(Certificates(**authority.keys_for("ehr")))) as gateway:
        with pytest.raises(TransientError, match=r"not trusted.*`tls_ca_file`"):
            at(gateway).check()
        with pytest.raises(TransientError, match="No answer"):
            at(gateway, tls_ca_file=authority.file).check()
        assert gateway.requests == []
        registered(gateway, **authority.keys_for("node")).deliver(REPORT)
    assert current_values(ehr) == {"stage": "2 cells"}


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("busy", ["/token", "/Patient/_search", "/metadata", ""])
def test_retry_after_reaches_the_caller_from_any_step(gateway, status, busy):
    destination = registered(gateway)
    gateway.before = lambda _, path: (status, {"Retry-After": 90}, {}) if path == busy else None
    with pytest.raises(TransientError, match=str(status)) as failure:
        destination.deliver(REPORT)
    assert failure.value.retry_after == timedelta(seconds=90)


def test_a_second_patient_on_a_later_page_holds_the_delivery(gateway):
    gateway.page_size = 1
    gateway.medplum.add_patient(PATIENT_SYSTEM, PATIENT.id, **ZOE)
    with pytest.raises(HeldError, match=r"2 patients.*exactly one must"):
        registered(gateway).deliver(REPORT)
    assert not any(chart(gateway.medplum).values())


def page(*patients, following=None):
    links = [{"relation": "next", "url": following}] * bool(following)
    entries = [{"resource": each} for each in patients]
    return 200, {}, {"resourceType": "Bundle", "entry": entries, "link": links}


def test_a_patient_after_an_empty_page_and_repeated_on_the_next_is_one_patient(gateway):
    patient = gateway.medplum.patient
    pages = {
        "/Patient/_search": page(following="Patient?p=2"),
        "/Patient?p=2": page(patient, following=f"{gateway.url}?p=3"),
        "?p=3": page(patient),
    }
    gateway.before = lambda _, path: pages.get(path)
    at(gateway).deliver(REPORT)
    assert current_values(gateway.medplum) == {"stage": "2 cells"}


def test_a_search_that_never_ends_is_held(gateway):
    gateway.before = lambda *_: page(gateway.medplum.patient, following=f"{gateway.url}?again")
    with pytest.raises(HeldError, match="over 20 pages"):
        at(gateway).deliver(REPORT)
    assert len(gateway.requests) == MAX_PAGES


def test_a_check_authenticates_and_neither_writes_nor_names_a_patient(gateway):
    found = registered(gateway).check()
    assert all(each in found for each in ("FHIR 4.0.1", "by transactions", "system/Patient.rs"))
    assert [path for method, path in gateway.requests if method != "GET"] == ["/Patient/_search"]
    gateway.clients, gateway.authorization = {}, "Bearer right"
    with pytest.raises(RefusedError, match="credentials"):
        at(gateway, token="wrong").check()
    with pytest.raises(RefusedError, match="`url`"):
        at(gateway, url=gateway.origin).check()
    assert "without a CapabilityStatement" in at(gateway.medplum).check()


def test_a_check_refuses_a_server_that_says_it_cannot_take_results(gateway):
    gateway.resources = [{"type": "Observation", "interaction": [{"code": "read"}]}]
    with pytest.raises(RefusedError, match='kind = "hl7"'):
        at(gateway).check()
    gateway.version = "5.0.0"
    with pytest.raises(RefusedError, match="base for R4"):
        at(gateway).check()


def test_a_sites_codes_stand_beside_the_nodes_once_through_amendments_and_pages(gateway):
    mapped = {"stage": "EMB1", "stage:blastocyst": {"code": "BL", "display": "Blasto"}}
    mapped |= {"en:assessment": {"code": "R", "system": "urn:other"}, "en:removed": "GONE"}
    send(at(gateway, code_system="urn:site", codes=mapped), MACHINE, SIGNED)
    [stage] = gateway.medplum.search("Observation", code="urn:site|EMB1")
    [report] = gateway.medplum.search("DiagnosticReport")
    assert [each["code"] for each in stage["code"]["coding"]] == ["stage", "EMB1"]
    theirs = {"system": "urn:site", "code": "BL", "display": "Blasto"}
    assert stage["valueCodeableConcept"]["coding"][1:] == [theirs]
    assert report["code"]["coding"][1:] == [{"system": "urn:other", "code": "R"}]
    assert gateway.medplum.faults(stage) == []
    assert json.dumps(chart(gateway.medplum)).count("EMB1") == 1
