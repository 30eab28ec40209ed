"""Outages and storage commitment, on both databases."""

from datetime import timedelta

import pytest
from pydicom.uid import Comprehensive3DSRStorage

from embryonode.delivery.outcomes import (
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
)
from embryonode.intake.listener import Listener
from embryonode.pipeline.arriving.committing import Committing
from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.store.folder import Store, own
from embryonode.store.people.audit import AuditTrail
from embryonode.store.running.overview import overview
from embryonode.transport.commitment import PUSH_MODEL
from tests.peers.archives import ScriptedPacs, result_for
from tests.peers.orthanc import running_orthanc
from tests.peers.waiting import free_port, wait_for
from tests.pipeline.laboratory import Laboratory

DOWN = TransientError("It is down.")


class Peer:
    def __init__(self):
        self.fault, self.tried, self.has = lambda report: None, 0, []

    def deliver(self, report):
        self.tried += 1
        if fault := self.fault(report):
            raise fault
        self.has.append(report.specimen.identifier)


@pytest.fixture
def queue(place, tmp_path, clock):
    """`queue(3, table, ...)` gives a laboratory with three reports for each destination."""
    with own(place) as store:

        def queue(count, *tables):
            folders = [{"name": name, "kind": "folder", "path": tmp_path} for name in "ab"]
            lab = Laboratory(tmp_path, store, clock, destinations=tables or folders)
            lab.a, lab.b = Peer(), Peer()
            peers = None if tables else {"a": lab.a, "b": lab.b}
            lab.delivering = Delivering(lab.config, store, clock, peers)
            for number in range(count):
                lab.photograph(f"E{number}", 44)
            for embryo in store.embryos.due(clock()):
                lab.assessing.assess(embryo)
            lab.problems = lambda: overview(place).delivery_problems
            lab.audited = lambda action: [*AuditTrail(store.index).find(action=action).values()]
            return lab

        yield queue


def pacs_at(port, **settings):
    known = {"name": "pacs", "kind": "dicom", "ae_title": "ORTHANC", "host": "127.0.0.1"}
    return known | {"port": port, "commitment": True} | settings


@pytest.mark.parametrize("fault", [DOWN, ShutOutError("It does not know the node.")])
def test_a_weekends_outage_costs_one_try_at_a_time_and_then_the_backlog_goes(queue, clock, fault):
    lab = queue(8)
    lab.a.fault = lambda _: fault
    lab.deliver()
    assert (lab.a.tried, len(lab.b.has)) == (3, 8)
    for _ in range(20):
        clock.advance(hours=3)
        lab.deliver()
    assert lab.a.tried == 23
    assert {(each.state, each.reason) for each in lab.problems()} == {("pending", str(fault))}
    lab.a.fault = lambda _: None
    clock.advance(seconds=30)
    lab.deliver()
    assert (sorted(lab.a.has), lab.problems()) == (lab.b.has, ())


def test_reports_that_always_fail_do_not_starve_the_others(queue, clock):
    lab = queue(6)
    lab.a.fault = lambda report: report.specimen.identifier < "E4" and DOWN
    for _ in range(3):
        lab.deliver()
        clock.advance(seconds=30)
    assert lab.a.has == ["E4", "E5"]


@pytest.mark.parametrize(("asked", "waited"), [(600, 600), (10**9, 3600)])
def test_a_wish_to_be_left_alone_is_honoured_for_up_to_an_hour(queue, clock, asked, waited):
    lab = queue(2)
    lab.a.fault = lambda _: TransientError("Busy.", retry_after=timedelta(seconds=asked))
    lab.deliver()
    lab.a.fault = lambda _: None
    clock.advance(seconds=waited - 1)
    lab.deliver()
    assert lab.a.tried == 1
    clock.advance(seconds=1)
    lab.deliver()
    assert len(lab.a.has) == 2


@pytest.mark.parametrize(("login", "tries"), [({"user": "node", "password": "x"}, 1), ({}, 6)])
def test_a_refused_password_is_not_sent_again_for_an_hour(queue, clock, login, tries):
    lab = queue(4, {"name": "a", "kind": "dicomweb", "url": "http://127.0.0.1", **login})
    lab.delivering = Delivering(lab.config, lab.store, clock, {"a": lab.a})
    lab.a.fault = lambda _: UnauthenticatedError("HTTP 401.")
    for _ in range(4):
        lab.deliver()
        clock.advance(minutes=15)
    assert lab.a.tried == tries
    lab.a.fault = lambda _: None
    lab.deliver()
    assert len(lab.a.has) == 4


def test_a_persons_retry_does_not_wait_for_the_outage_to_end(queue, clock):
    lab = queue(4)
    lab.a.fault = lambda _: DOWN
    lab.deliver()
    lab.a.fault = lambda _: None
    assert lab.store.deliveries.retry(clock(), destination="a") == 4
    lab.deliver()
    assert len(lab.a.has) == 4


def test_what_is_confirmed_and_what_is_given_up_are_audited(queue):
    lab = queue(1)
    lab.a.fault = lambda _: RefusedError("No.")
    lab.deliver()
    entries = [*lab.audited("gave-up"), *lab.audited("delivered")]
    assert [(e.embryo, e.detail) for e in entries] == [(1, "version 1 to a"), (1, "version 1 to b")]


def test_an_unreadable_secret_is_its_own_reason_and_is_tried_again(queue, tmp_path):
    table = {"name": "web", "kind": "dicomweb", "url": f"http://127.0.0.1:{free_port()}"}
    lab = queue(1, table | {"token_file": tmp_path / "absent"})
    lab.deliver()
    [problem] = lab.problems()
    assert (problem.state, problem.reason[:22]) == ("pending", "Cannot read the secret")


def test_orthanc_commits_on_a_new_association_to_another_process(queue, place, clock, tmp_path):
    with running_orthanc(tmp_path / "orthanc") as orthanc:
        lab = queue(1, pacs_at(orthanc.dicom_port))
        committing = Committing(elsewhere := Store(place), clock)
        listener = Listener("EMBRYONODE", "127.0.0.1", 0, print, on_commitment=committing)
        listener.start()
        try:
            orthanc.add_modality("EMBRYONODE", listener.port)
            lab.deliver()
            wait_for(lambda: lab.store.deliveries.delivered(1), "the commitment")
        finally:
            listener.stop()
            elsewhere.close()
        assert (len(orthanc.instances()), len(lab.audited("delivered"))) == (1, 1)


def test_a_pacs_may_commit_on_the_same_association(queue):
    with ScriptedPacs(Comprehensive3DSRStorage, PUSH_MODEL) as pacs:
        pacs.commit_on_the_same_association()
        lab = queue(1, pacs_at(pacs.port))
        lab.deliver()
    assert lab.store.deliveries.delivered(1) == [(1, "pacs")]


def test_a_report_is_sent_again_until_it_is_committed(queue, clock, monkeypatch):
    monkeypatch.setattr("embryonode.transport.commitment._LOOKS", 0)
    with ScriptedPacs(Comprehensive3DSRStorage, PUSH_MODEL) as pacs:
        lab = queue(1, pacs_at(pacs.port, commitment_minutes=10, max_attempts=3))
        answer = Committing(lab.store, clock)

        def after(**time):
            clock.advance(**time)
            lab.deliver()
            [problem] = lab.problems()
            return len(pacs.stored), problem.state, problem.reason

        assert "has not yet committed" in after(seconds=0)[2]
        assert after(minutes=9)[:2] == (1, "pending")
        assert after(minutes=1)[:2] == (2, "pending")
        answer("ORTHANC", result_for(pacs.requests[1], 0x0112))
        assert "no such object" in after(seconds=0)[2]
        assert after(seconds=3)[:2] == (3, "pending")
        assert after(minutes=10)[:2] == (3, "failed")
        unasked = result_for(pacs.requests[2])
        unasked.TransactionUID = "2.25.1"
        answer("ORTHANC", unasked)
        assert lab.store.deliveries.delivered(1) == []
        for late in (0, 2):
            answer("ORTHANC", result_for(pacs.requests[late]))
    assert (lab.problems(), len(lab.audited("delivered"))) == ((), 1)


def test_each_version_of_each_embryo_goes_to_each_destination_once(queue):
    lab = queue(2)
    lab.photograph("E0", 68)
    lab.assess()
    lab.deliver()
    assert lab.a.has == lab.b.has == ["E0", "E1", "E0"]


def test_a_pacs_that_does_not_allow_the_node_is_asked_ever_less_often_and_then_left(queue, clock):
    with ScriptedPacs(Comprehensive3DSRStorage) as pacs:
        pacs.allow_only("OTHER")
        lab, waits = queue(1, pacs_at(pacs.port, commitment=False)), []
        now = clock()
        lab.delivering = Delivering(lab.config, lab.store, lambda: now)
        lab.delivering.attempt(1)
        while due_at := lab.problems()[0].next_attempt_at:
            waits.append((due_at - now).total_seconds())
            now = due_at + timedelta(days=3 * (len(waits) == 9))
            lab.delivering.attempt(1)
        assert waits == [1, 3, 9, 27, 81, 243, 729, 900, 900]
        assert lab.problems()[0].state == "failed"
        assert "allows the sender EMBRYONODE" in lab.problems()[0].reason
        pacs.allow_only("EMBRYONODE")
        lab.store.deliveries.retry(clock())
        lab.deliver()
    assert (len(pacs.stored), lab.problems()) == (1, ())
