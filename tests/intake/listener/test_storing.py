import errno
import tempfile
import tracemalloc
from threading import Event

import numpy as np
import pytest
from pydicom import dcmread

from embryonode.intake.listener import Limits
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.transport.spool import SpoolFolder
from tests.intake.listener.calling import call
from tests.intake.objects import image, saved
from tests.intake.wire import ABORT, ABORTED, Wire, c_store, fragment
from tests.peers.waiting import wait_for

MEGABYTE = fragment(bytes(1 << 20))
LAST = fragment(b"\0\0", control=2)


def large():
    return image(pixels=np.random.default_rng(0).integers(0, 256, (2500, 2500), np.uint8))


@pytest.fixture
def incoming(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    (tmp_path / "incoming").mkdir()
    return tmp_path / "incoming"


def test_success_waits_for_the_receiver(listen):
    entered, durable = Event(), Event()
    listener = listen(lambda *_: (entered.set(), durable.wait(30)))
    with Wire(listener.port).associate() as wire:
        wire.sendall(b"".join(c_store(image())))
        assert entered.wait(30)
        call("echoscu", listener)  # Others are served meanwhile.
        wire.setblocking(False)
        with pytest.raises(BlockingIOError):
            wire.recv(1)
        wire.settimeout(30)
        durable.set()
        assert wire.status() == 0


def test_each_failure_has_its_status_and_blocks_nothing_else(listen, logged):
    errors = [
        UnreadableObjectError("It has no pixel data."),
        OSError(errno.ENOSPC, "No space left on device"),
        RuntimeError("a fault that names Müller"),
        NotForAnalysisError("It is one of this node's own results."),
    ]

    def receive(content, sender, called):
        if errors:
            raise errors.pop(0)

    with Wire(listen(receive).port).associate() as wire:
        assert wire.status(*c_store(image())) == 0xC000
        assert wire.answer.ErrorComment == "It has no pixel data."
        assert [wire.status(*c_store(image())) for _ in range(4)] == [0xA700, 0xC211, 0, 0]
    assert logged("object refused", "status") == ["C000", "A700", "C211"]
    assert logged("object refused", "detail") == ["No space left on device"]
    assert "Müller" not in str(logged("object refused", "error"))


def test_senders_are_offered_a_large_pdu_and_small_ones_work_too(listen):
    listener, sent = listen(), image()
    assert "Max Send PDV: 131060" in call("echoscu", listener, "-v").stderr  # DCMTK's ceiling.
    with Wire(listener.port).associate() as wire:
        assert wire.status(*c_store(sent, pdu_bytes=40)) == 0
    assert listener.received == [(sent, "PACS")]


def test_a_large_object_comes_as_a_private_file_that_may_be_taken(listen, incoming, tmp_path):
    def take(path, sender, called):
        assert (path.parent, path.stat().st_mode & 0o777) == (incoming, 0o600)
        path.rename(tmp_path / "taken")

    sent = large()
    call("storescu", listen(take, spool=SpoolFolder(incoming)), saved(sent, tmp_path / "large"))
    assert dcmread(tmp_path / "taken") == sent


def test_memory_does_not_grow_with_an_object(listen, incoming):
    sizes = []
    listener = listen(
        lambda path, *_: sizes.append(path.stat().st_size), spool=SpoolFolder(incoming)
    )
    with Wire(listener.port).associate() as wire:
        tracemalloc.start()
        status = wire.status(c_store(image())[0], *[MEGABYTE] * 100, LAST)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (status, sizes[0] >> 20) == (0, 100)
    assert peak < 20 << 20
    wait_for(lambda: not any(incoming.iterdir()), "the file to go")


def test_an_oversized_object_is_refused_before_it_ends_and_the_next_is_stored(listen, incoming):
    listener = listen(limits=Limits(object_bytes=6 << 20), spool=SpoolFolder(incoming))
    with Wire(listener.port).associate() as wire:
        assert wire.status(c_store(image())[0], *[MEGABYTE] * 7) == 0xC000
        assert "dicom.max_object_megabytes" in wire.answer.ErrorComment
        assert not any(incoming.iterdir())
        assert wire.status(MEGABYTE, LAST, *c_store(image())) == 0
    assert [got.Rows for got, _ in listener.received] == [48]


def test_storescu_hears_an_early_refusal(listen, tmp_path):
    listener = listen(limits=Limits(object_bytes=100_000))
    files = saved(large(), tmp_path / "large"), saved(image(), tmp_path / "small")
    assert "CannotUnderstand" in call("storescu", listener, "-v", "-nh", *files).stderr
    assert [got.Rows for got, _ in listener.received] == [48]


def test_a_refused_object_that_never_ends_is_cut_off(listen, logged):
    listener = listen(limits=Limits(object_bytes=10, idle_seconds=1))
    with Wire(listener.port).associate() as wire:
        assert wire.status(c_store(image())[0], MEGABYTE) == 0xC000
        assert wire.ask(*[fragment(b"more")] * 5_000_000) in (ABORTED, None)
    assert logged("association dropped") == ["endless"]


def test_a_disk_that_fills_meanwhile_refuses_for_now(listen, incoming):
    answers = iter([None, OSError(errno.ENOSPC, "The disk is nearly full"), None])

    def check_room(size_bytes):
        if error := next(answers):
            raise error

    listener = listen(spool=SpoolFolder(incoming, check_room))
    with Wire(listener.port).associate() as wire:
        assert wire.status(c_store(image())[0], *[MEGABYTE] * 10, LAST) == 0xA700
        assert not any(incoming.iterdir())
        assert wire.status(*c_store(large())) == 0


@pytest.mark.parametrize("how", ["reset", "abort", "stall"])
def test_a_half_failed_transfer_leaves_nothing_and_its_resend_is_taken(
    how, listen, incoming, logged
):
    listener, sent = listen(limits=Limits(idle_seconds=1), spool=SpoolFolder(incoming)), large()
    *most, last = c_store(sent)
    with Wire(listener.port).associate() as wire:
        wire.sendall(b"".join(most) + (ABORT if how == "abort" else last[:100]))
        if how == "reset":
            wait_for(lambda: any(incoming.iterdir()), "the file")
            wire.reset()
        wait_for(lambda: logged("association dropped") == ["broken"], "the listener to notice")
        wait_for(lambda: not any(incoming.iterdir()), "the file to go")
    with Wire(listener.port).associate() as wire:
        assert wire.status(*most, last) == 0
    assert listener.received == [(sent, "PACS")]
