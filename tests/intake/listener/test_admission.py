from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest
from pydicom import Dataset, uid
from pynetdicom import AE, build_role
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance

from embryonode.config.dicom import ListenerSettings
from embryonode.intake.listener import Admission, Limits
from embryonode.transport import accepting
from tests.intake.listener.calling import call
from tests.intake.objects import fill, image, saved
from tests.intake.wire import ABORTED, ACCEPTED, REJECTED, RELEASE, RELEASED, Wire, c_store, request
from tests.peers.waiting import wait_for


def only(*senders, **more):
    return Admission(ListenerSettings(allowed_senders=senders).admits, **more)


def test_only_allowed_senders_that_call_the_right_title_are_answered(listen, logged):
    listener = listen(admission=only("PACS"))
    call("echoscu", listener)
    assert "Calling AE Title" in call("echoscu", listener, calling="OTHER", check=False).stderr
    assert "Called AE Title" in call("echoscu", listener, called="OTHER", check=False).stderr
    assert logged("association rejected") == ["sender", "title"]


def test_an_allowed_title_from_another_address_is_rejected(listen, logged):
    listener = listen(admission=only({"ae_title": "PACS", "addresses": ["127.0.0.8/30"]}))
    for source, answer in (("127.0.0.9", ACCEPTED), ("127.0.0.12", REJECTED)):
        with Wire(listener.port, source) as wire:
            assert wire.ask(request()) == answer
    assert logged("association rejected", "address") == ["127.0.0.12"]


def test_it_answers_to_its_other_titles_and_says_which_was_called(listen, tmp_path):
    called = []
    listener = listen(lambda *got: called.append(got[2]), admission=only(other_titles=["LAB"]))
    file = saved(image(), tmp_path / "image")
    for title in ("LAB", "NODE"):
        call("storescu", listener, file, called=title)
    assert called == ["LAB", "NODE"]


def test_one_sender_too_many_is_told_to_try_later_and_a_release_makes_room(listen, logged):
    port = listen(limits=Limits(associations=1)).port
    for _ in range(5):
        with Wire(port).associate() as first, Wire(port) as second:
            assert second.ask(request()) == REJECTED
            assert second.body[1:] == b"\2\3\2"
            assert first.ask(RELEASE) == RELEASED
    assert logged("association rejected") == ["limit"] * 5


def test_an_idle_sender_is_dropped_and_its_place_is_free_again(listen, logged):
    listener = listen(limits=Limits(associations=1, idle_seconds=0.5))
    with Wire(listener.port).associate() as idle:
        assert idle.ask() == ABORTED
    assert logged("association dropped") == ["idle"]
    wait_for(lambda: call("echoscu", listener, check=False).returncode == 0, "an echo")


def test_silent_connections_take_no_place_and_the_oldest_gives_way(listen, logged, monkeypatch):
    monkeypatch.setattr(accepting, "MAX_STRANGERS", 4)
    listener = listen(limits=Limits(associations=2))
    with ExitStack() as stack:
        admitted = stack.enter_context(Wire(listener.port).associate())
        oldest, *_ = (stack.enter_context(Wire(listener.port)) for _ in range(10))
        oldest.settimeout(10)  # Less than it would be given otherwise.
        assert oldest.ask() is None
        call("echoscu", listener)
        assert admitted.status(*c_store(image())) == 0
    assert logged("association rejected") == []


def test_sixteen_senders_are_served_at_once(listen, tmp_path):
    all_inside, file = Barrier(16, timeout=60), saved(image(), tmp_path / "image")
    listener = listen(lambda *_: all_inside.wait())
    with ThreadPoolExecutor(16) as pool:
        sent = pool.map(lambda _: call("storescu", listener, "-R", file, file), range(16))
        assert [each.returncode for each in sent] == [0] * 16


@pytest.mark.parametrize("roles", [[build_role(StorageCommitmentPushModel, scp_role=True)], []])
def test_an_archive_may_report_on_commitment_but_not_send(roles, listen):
    heard = []

    def on_commitment(calling_ae, information):
        heard.append((calling_ae, information.TransactionUID))

    listener = listen(admission=only("PACS", committers=["ARCHIVE"]), on_commitment=on_commitment)
    ae = AE("ARCHIVE")
    ae.add_requested_context(StorageCommitmentPushModel)
    ae.add_requested_context(uid.VLMicroscopicImageStorage)
    association = ae.associate("127.0.0.1", listener.port, ae_title="NODE", ext_neg=roles)
    [context] = association.accepted_contexts
    assert (context.abstract_syntax, context.as_scp) == (StorageCommitmentPushModel, bool(roles))
    target = (1, StorageCommitmentPushModel, StorageCommitmentPushModelInstance)
    results = (fill(Dataset(), TransactionUID="1.2.3"), fill(Dataset(), RetrieveAETitle="NO UID"))
    statuses = [association.send_n_event_report(each, *target)[0].Status for each in results]
    association.release()
    assert statuses == [0, 0x0110]
    assert heard == [("ARCHIVE", "1.2.3")]


def test_an_ipv4_caller_on_an_ipv6_port_has_its_ipv4_address():
    assert str(accepting.Caller(None, "::ffff:192.0.2.7", 1).address) == "192.0.2.7"
