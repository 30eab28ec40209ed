import socket
from contextlib import contextmanager
from functools import partial
from threading import Event

import pytest
from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider

from embryonode.transport.dimse import AssociationError, store_files
from tests.intake.objects import image, saved
from tests.peers.waiting import free_port, wait_for


def sender(port, timeout_seconds=10):
    peer = {"host": "127.0.0.1", "port": port, "called_ae": "PACS"}
    return partial(store_files, **peer, calling_ae="NODE", timeout_seconds=timeout_seconds)


@contextmanager
def pacs(on_store, syntax=uid.ExplicitVRLittleEndian, **settings):
    ae = AE("PACS")
    ae.add_supported_context(uid.VLMicroscopicImageStorage, syntax)
    for name, value in settings.items():
        setattr(ae, name, value)
    server = ae.start_server(
        ("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, on_store)]
    )
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()


@pytest.fixture
def file(tmp_path):
    return saved(image(), tmp_path / "a.dcm")


def test_a_peer_that_knows_only_implicit_vr_gets_it_and_a_warning_counts_as_stored(file):
    patients = []
    with pacs(
        lambda event: patients.append(event.dataset.PatientID) or 0xB000, uid.ImplicitVRLittleEndian
    ) as port:
        [stored] = sender(port)([file])
    assert (stored.status, stored.problem, patients) == (0xB000, None, ["P-1"])


def test_a_file_that_cannot_be_offered_stops_no_other(file, tmp_path):
    capture = saved(image(uid.SecondaryCaptureImageStorage), tmp_path / "sc.dcm")
    (junk := tmp_path / "junk.dcm").write_text("junk")
    with pacs(lambda event: 0) as port:
        problems = {each.path: each.problem for each in sender(port)([junk, capture, file])}
        [alone] = sender(port)([capture])
    assert "not a DICOM file" in problems[junk]
    assert "does not accept Secondary Capture" in problems[capture] == alone.problem
    assert problems[file] is None


def test_a_rejected_sender_is_told_that_retrying_is_useless(file):
    with (
        pacs(print, require_calling_aet=["OTHER"]) as port,
        pytest.raises(AssociationError, match="rejected") as raised,
    ):
        list(sender(port)([file]))
    assert raised.value.permanent


def test_a_peer_that_is_down_mute_or_stalled_is_given_up_on(file):
    with pytest.raises(AssociationError, match="does not answer") as raised:
        list(sender(free_port())([file]))
    assert not raised.value.permanent
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        pytest.raises(AssociationError, match="does not answer"),
    ):
        list(sender(mute.getsockname()[1], 0.3)([file]))
    released = Event()
    with pacs(lambda event: released.wait(30) and 0) as port:
        with pytest.raises(AssociationError, match=r"before it confirmed a\.dcm"):
            list(sender(port, 1)([file]))
        released.set()


def test_an_answer_is_not_lost_to_a_late_poll_of_the_reactor(file, monkeypatch):
    send = DIMSEServiceProvider.send_msg

    def send_then_poll(dimse, *message):
        send(dimse, *message)
        if dimse.assoc.is_requestor:
            wait_for(dimse.msg_queue.qsize, "the answer")
            dimse.get_msg(block=False)

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_then_poll)
    with pacs(lambda event: 0) as port:
        assert [each.status for each in sender(port)([file])] == [0]


def test_every_file_arrives_once_where_the_peer_takes_fewer_associations(tmp_path):
    paths = [saved(image(), tmp_path / f"{number}.dcm") for number in range(100)]
    arrived = []
    with pacs(
        lambda event: arrived.append(event.request.AffectedSOPInstanceUID) or 0,
        maximum_associations=1,
    ) as port:
        outcomes = list(sender(port)(paths, associations=4))
    assert sorted(each.path for each in outcomes if each.status == 0) == sorted(paths)
    assert len(set(arrived)) == len(arrived) == 100


def test_a_peer_that_has_hung_up_is_not_asked_for_a_release(file, monkeypatch):
    asked = []
    monkeypatch.setattr(Association, "release", lambda self: asked.append(self.is_established))
    with pacs(lambda event: event.assoc.dul.socket.socket.shutdown(socket.SHUT_RDWR) or 0) as port:
        for _ in range(20):  # pynetdicom notices by itself four times in five.
            with pytest.raises(AssociationError, match="stopped answering"):
                list(sender(port)([file]))
    assert not any(asked)
