import errno
import socket
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from pydicom import dcmread, uid
from pynetdicom.pdu_primitives import P_DATA

from embryonode.errors import EmbryonodeError
from embryonode.intake.headers import NotForAnalysisError, UnreadableObjectError
from embryonode.intake.listener import IMAGE_CLASSES, REPORT_CLASSES, Admission, Limits, Listener
from embryonode.transport.dimse import store_files, tuned_ae
from tests.intake.objects import dcmtk, image, saved
from tests.peers.waiting import wait_for


@pytest.fixture
def listen():
    """Start a listener that keeps what it receives in `.received`."""
    listeners = []

    def start(receive=None, **limits):
        received = []
        keep = receive or (
            lambda content, sender, called: received.append((dcmread(BytesIO(content)), sender))
        )
        listeners.append(listener := Listener("NODE", "127.0.0.1", 0, keep, **limits))
        listener.received = received
        listener.start()
        return listener

    yield start
    for listener in listeners:
        listener.stop()


def call(tool, listener, *arguments, called="NODE", calling="PACS", check=True):
    address = ("-aec", called, "-aet", calling, "127.0.0.1", listener.port)
    return dcmtk(tool, *address, *arguments, check=check)


def outcomes(listener, *paths):
    peer = {"host": "127.0.0.1", "port": listener.port, "called_ae": "NODE"}
    return list(store_files(paths, **peer, calling_ae="PACS", timeout_seconds=10))


def test_only_allowed_senders_that_call_the_right_title_are_answered(listen):
    listener = listen(admission=Admission(lambda title, address: title == "PACS"))
    call("echoscu", listener)
    assert "Calling AE Title" in call("echoscu", listener, calling="OTHER", check=False).stderr
    assert "Called AE Title" in call("echoscu", listener, called="OTHER", check=False).stderr


def test_every_class_is_received_from_storescu_and_others_are_not(listen, tmp_path):
    listener, classes = listen(), IMAGE_CLASSES + REPORT_CLASSES
    call("storescu", listener, "-R", *(saved(image(each), tmp_path / each) for each in classes))
    ct = saved(image(uid.CTImageStorage), tmp_path / "ct")
    assert call("storescu", listener, "-R", ct, check=False).returncode
    assert [(got.SOPClassUID, sender) for got, sender in listener.received] == [
        (each, "PACS") for each in classes
    ]


@pytest.mark.parametrize(
    ("encoder", "proposal"),
    [
        ("dcmconv +ti", "-xi"),
        ("dcmconv +tb", "-xb"),
        ("dcmcjpeg +eb", "-xy"),
        ("dcmcjpeg +ee", "-xx"),
        ("dcmcjpeg +e1", "-xs"),
        ("dcmcjpls +el", "-xt"),
        ("dcmcjpls +en", "-xu"),
        ("dcmcrle", "-xr"),
        (None, "-xv"),
    ],
)
def test_an_image_arrives_in_the_syntax_that_the_sender_prefers(
    encoder, proposal, listen, tmp_path
):
    listener, dataset, path = listen(), image(), tmp_path / "coded"
    if encoder:
        dcmtk(*encoder.split(), saved(dataset, tmp_path / "plain"), path)
    else:
        dataset.compress(uid.JPEG2000Lossless)
        saved(dataset, path)
    call("storescu", listener, "-R", "--combine", proposal, path)
    [(got, _)], sent = listener.received, dcmread(path)
    assert got.file_meta.TransferSyntaxUID == sent.file_meta.TransferSyntaxUID
    assert got.PixelData == sent.PixelData


def test_success_waits_for_the_receiver(listen, tmp_path):
    entered, durable = Event(), Event()

    def receive(content, sender, called):
        entered.set()
        assert durable.wait(10)

    listener = listen(receive)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(outcomes, listener, saved(image(), tmp_path / "a"))
        assert entered.wait(10)
        call("echoscu", listener)  # Others are served meanwhile.
        assert not sending.done()
        durable.set()
        assert sending.result()[0].status == 0


def test_each_failure_has_its_status_and_blocks_nothing_else(listen, tmp_path):
    errors = [
        UnreadableObjectError("It has no pixel data."),
        OSError(errno.ENOSPC, "No space left on device"),
        RuntimeError("a fault in the store"),
        NotForAnalysisError("It is one of this node's own results."),
    ]

    def receive(content, sender, called):
        if errors:
            raise errors.pop(0)

    answers = outcomes(listen(receive), *(saved(image(), tmp_path / name) for name in "abcde"))
    assert [each.status for each in answers] == [0xC000, 0xA700, 0xC211, 0, 0]
    assert [each.worth_retrying for each in answers] == [False, True, False, False, False]
    assert "no pixel data" in answers[0].problem


@pytest.mark.parametrize("side", [400, 2000])
def test_an_oversized_object_is_refused_and_the_next_is_stored(side, listen, tmp_path):
    listener = listen(limits=Limits(object_bytes=100_000))
    large = saved(image(pixels=np.zeros((side, side), np.uint8)), tmp_path / "large")
    refused, accepted = outcomes(listener, large, saved(image(), tmp_path / "small"))
    assert "larger than the limit" in refused.problem
    assert accepted.problem is None
    assert [got.Rows for got, _ in listener.received] == [48]


def test_port_checks_do_not_use_up_the_associations(listen):
    listener = listen(limits=Limits(associations=2))
    for _ in range(10):
        socket.create_connection(("127.0.0.1", listener.port)).close()
    wait_for(lambda: call("echoscu", listener, check=False).returncode == 0, "an echo", 5)


def test_a_sender_that_stalls_in_a_pdu_is_dropped(listen):
    listener = listen(limits=Limits(idle_seconds=0.3))
    with socket.create_connection(("127.0.0.1", listener.port), timeout=10) as stalled:
        stalled.sendall(b"\x01\0\0\0\x01\0half")
        assert stalled.recv(1) == b""


def test_a_pdu_that_declares_a_huge_length_is_not_waited_for(listen):
    listener = listen()
    with socket.create_connection(("127.0.0.1", listener.port), timeout=10) as sender:
        sender.sendall(b"\x01\0\xff\xff\xff\xff")
        assert sender.recv(1) == b""
    call("echoscu", listener)


def test_a_command_that_never_ends_is_hung_up_on(listen):
    listener, ae = listen(), tuned_ae("PACS", 60)
    ae.add_requested_context(uid.VLMicroscopicImageStorage)
    association = ae.associate("127.0.0.1", listener.port, ae_title="NODE")
    fragment = P_DATA()
    fragment.presentation_data_value_list = [[1, b"\x01" + bytes(600_000)]]  # PS3.8 section E.2
    for _ in range(3):
        association.dul.send_pdu(fragment)
    wait_for(lambda: association.is_aborted, "the association to end", 10)
    call("echoscu", listener)


def test_ended_associations_leave_no_sockets_open(listen, tmp_path):
    listener, path, descriptors = listen(), saved(image(), tmp_path / "a"), Path("/dev/fd")
    before = len(list(descriptors.iterdir()))
    for _ in range(10):
        outcomes(listener, path)
        call("echoscu", listener, called="OTHER", check=False)
    wait_for(lambda: len(list(descriptors.iterdir())) <= before, "the sockets to close", 10)


def test_stopping_hangs_up_on_open_associations_and_frees_the_port(listen):
    listener = listen()
    port, ae = listener.port, tuned_ae("PACS", 10)
    ae.add_requested_context(uid.VLMicroscopicImageStorage)
    association = ae.associate("127.0.0.1", port, ae_title="NODE")
    assert association.is_established
    successor = Listener("NODE", "127.0.0.1", port, print)
    with pytest.raises(EmbryonodeError, match=f"127.0.0.1:{port}.*in use"):
        successor.start()
    listener.stop()
    wait_for(lambda: association.is_aborted, "the association to end")
    successor.start()
    successor.stop()


def test_it_answers_to_its_other_titles_and_says_which_was_called(listen, tmp_path):
    called = []
    listener = listen(
        lambda content, sender, title: called.append(title),
        admission=Admission(other_titles=["LAB"]),
    )
    file = saved(image(), tmp_path / "image")
    for title in ("LAB", "NODE"):
        call("storescu", listener, file, called=title)
    assert call("echoscu", listener, called="OTHER", check=False).returncode
    assert called == ["LAB", "NODE"]
