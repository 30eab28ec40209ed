"""A server without transactions, whose every write may be the last."""

import json
import re
from itertools import count

import pytest

from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.domain.attachments import Rendered
from embryonode.report.attachments import attachments_of
from embryonode.report.fhir.addresses import UNFINISHED_SYSTEM
from tests.delivery.charts import (
    RESULTS,
    WITHDRAWN,
    ZOE,
    at,
    chart,
    current_values,
    results,
    send,
    staged,
    statuses,
)
from tests.report.samples import PATIENT, PATIENT_SYSTEM, found
from tests.report.signatures import following, signed, withdrawal_of
from tests.report.summaries import summary_of

FLAG = found("stage-reversal", "seen")
FIRST = staged("2-cell", FLAG)
SIGNED = signed(FIRST, {"stage": "3-cell", "stage-reversal": None})


@pytest.fixture
def gateway(gateway):
    gateway.transactions = False
    return gateway


def emptied(gateway):
    gateway.medplum.clear()
    gateway.medplum.add_patient(PATIENT_SYSTEM, PATIENT.id, **ZOE)


def content(gateway):
    """Without what the server chooses: versions, times and the patient's id."""
    resources = [each for kind in chart(gateway.medplum).values() for each in kind]
    texts = (json.dumps(e | {"meta": e["meta"].get("security")}, sort_keys=True) for e in resources)
    return sorted(re.sub(r'"Patient/.+?"', "", each) for each in texts)


def cut_after(gateway, writes):
    """That write arrives, and its answer is lost."""
    seen = count(1)
    lost = (503, {}, {})
    gateway.after = lambda method, _: lost if method == "PUT" and next(seen) == writes else None


def cut_at(gateway, kind):
    gateway.after = lambda method, path: (503, {}, {}) if method == "PUT" and kind in path else None


def pages(report):
    return [Rendered(attachment=each, content=b"page") for each in attachments_of(report)]


def test_single_writes_leave_the_same_chart_as_transactions_with_the_report_last(gateway):
    send(at(gateway.medplum), FIRST, SIGNED, summary_of())
    expected = content(gateway)
    emptied(gateway)
    send(destination := at(gateway), FIRST, SIGNED)
    gateway.requests.clear()
    destination.deliver(summary_of())
    written = [path.split("/")[1] for method, path in gateway.requests if method == "PUT"]
    assert written[-3:] == ["Observation", "Provenance", "DiagnosticReport"]
    send(destination, summary_of())
    assert content(gateway) == expected


def test_a_life_cut_short_at_every_write_ends_as_one_that_never_was(gateway):
    steps = [
        lambda to: to.deliver(FIRST),
        lambda to: to.attach(FIRST, pages(FIRST)),
        lambda to: to.deliver(SIGNED),
        lambda to: to.withdraw(withdrawal_of(FIRST, SIGNED)),
    ]
    destination, expected, cuts = at(gateway), [], 0
    for step in steps:
        step(destination)
        expected.append(content(gateway))
    emptied(gateway)
    # Each attempt gets one write further. All but a withdrawal's begin by marking the report.
    for step, whole, stride in zip(steps, expected, (2, 2, 2, 1), strict=True):
        for writes in (1, *[stride] * 20):
            cut_after(gateway, writes)
            try:
                step(destination)
                break
            except TransientError:
                cuts += 1
        assert content(gateway) == whole
    assert cuts >= 25


def test_what_an_abandoned_write_left_is_cleared_up_by_any_later_version(gateway):
    send(destination := at(gateway), first := staged("2-cell"))
    second = staged("3-cell", FLAG, after=first)
    cut_at(gateway, "Provenance")
    with pytest.raises(TransientError):
        destination.deliver(second)
    assert "stage-reversal" in current_values(gateway.medplum)
    cut_at(gateway, "nothing")
    destination.deliver(fourth := staged("morula", after=staged("4-cell", after=second)))
    assert current_values(gateway.medplum) == {"stage": "Morula"}
    cut_at(gateway, "DocumentReference")
    with pytest.raises(TransientError):
        destination.attach(fourth, pages(fourth))
    assert statuses(gateway.medplum, "DocumentReference") == {"current", "superseded"}
    cut_at(gateway, "nothing")
    destination.deliver(following(fourth))
    assert statuses(gateway.medplum, "DocumentReference") == {"superseded"}
    assert UNFINISHED_SYSTEM not in str(content(gateway))


def test_an_older_signature_never_replaces_an_amendment_that_was_cut_short(gateway):
    amended = signed(SIGNED, {"stage": "4-cell", "stage-reversal": None})
    cut_at(gateway, "Observation")
    with pytest.raises(TransientError):
        at(gateway).deliver(amended)
    with pytest.raises(HeldError, match="later version is partly written"):
        at(gateway).deliver(SIGNED)
    assert results(gateway.medplum) == {"stage": ("amended", "4 cells")}


@pytest.mark.parametrize("kind", ["Specimen", "Observation"])
def test_a_first_version_cut_short_is_withdrawn_whole_even_in_two_attempts(gateway, kind):
    cut_at(gateway, kind)
    with pytest.raises(TransientError):
        at(gateway).deliver(FIRST)
    cut_after(gateway, 1)
    with pytest.raises(TransientError):
        at(gateway).withdraw(withdrawal_of(FIRST))
    at(gateway).withdraw(withdrawal_of(FIRST))
    assert statuses(gateway.medplum, *RESULTS, "Specimen") == WITHDRAWN


def once_before(gateway, method, kind, act):
    def before(*request):
        if request[0] == method and kind in request[1]:
            gateway.before = lambda *_: None
            act()

    gateway.before = before


@pytest.mark.parametrize("kind", ["DiagnosticReport", "Specimen", "Observation", "Provenance"])
def test_a_signature_that_overtakes_a_machines_version_at_any_write_stands(gateway, kind):
    once_before(gateway, "PUT", kind, lambda: at(gateway).deliver(SIGNED))
    with pytest.raises(TransientError):
        at(gateway).deliver(FIRST)
    at(gateway).deliver(FIRST)
    assert results(gateway.medplum)["stage"] == ("final", "3 cells")
    assert "preliminary" not in statuses(gateway.medplum, "Observation")
    assert statuses(gateway.medplum, "DiagnosticReport") == {"final"}


@pytest.mark.parametrize("kind", ["DiagnosticReport", "Observation"])
def test_what_the_ehrs_own_user_signs_meanwhile_stands(gateway, kind):
    def sign():
        gateway.medplum.update(gateway.medplum.search(kind)[0] | {"status": "final"})

    at(gateway).deliver(first := staged("2-cell"))
    once_before(gateway, "PUT", kind, sign)
    for outcome in (TransientError, HeldError):
        with pytest.raises(outcome):
            at(gateway).deliver(staged("4-cell", after=first))
    assert results(gateway.medplum)["stage"][1] == "2 cells"


def test_a_report_signed_after_it_was_marked_keeps_its_results(gateway):
    def sign():
        gateway.medplum.update(gateway.medplum.search("DiagnosticReport")[0] | {"status": "final"})

    at(gateway).deliver(first := staged("2-cell"))
    gateway.after = lambda method, _: sign() if method == "PUT" else None
    with pytest.raises(TransientError, match="changed in the chart"):
        at(gateway).deliver(staged("4-cell", after=first))
    assert current_values(gateway.medplum) == {"stage": "2 cells"}


def test_a_server_that_answers_writes_with_no_resource_is_read_back(gateway):
    gateway.after = lambda method, _: (200, {}, None) if method == "PUT" else None
    at(gateway).deliver(SIGNED)
    assert statuses(gateway.medplum, "DiagnosticReport", "Observation") == {"final"}


def test_a_server_that_refuses_the_transactions_it_offers_says_which_key_to_set(gateway):
    with pytest.raises(RefusedError, match="transactions = false"):
        at(gateway, transactions=True).deliver(FIRST)
    gateway.transactions = True
    at(gateway, transactions=False).deliver(FIRST)
    assert gateway.requests.count(("POST", "")) == 1
    assert current_values(gateway.medplum)["stage"] == "2 cells"
