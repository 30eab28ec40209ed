from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from benchmarks.faults import connections
from embryonode.errors import EmbryonodeError
from embryonode.intake.listener import Limits, Listener
from tests.intake.listener.calling import call
from tests.intake.objects import image
from tests.intake.wire import ABORTED, RELEASE, RELEASED, Wire, c_store, fragment, is_closed
from tests.peers.waiting import wait_for


def test_port_checks_broken_transfers_and_garbage_leave_no_trace(capfd):
    connections.main(seed=1, count=200)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("said", [b"", b"\x01\0\0\0\x01\0half"])
def test_a_caller_that_stalls_before_it_asks_is_dropped(said, listen):
    with Wire(listen(limits=Limits(idle_seconds=0.3)).port) as wire:
        assert wire.ask(said) is None


@pytest.mark.parametrize(
    "pdus",
    [
        [b"\x04\0\xff\xff\xff\xff"],
        [fragment(bytes(3000), control=1)] * 2,
        [c_store(image())[0], fragment(bytes(5000), control=1)],
        [fragment(b"nonsense", control=3)],
    ],
    ids=["a 4 GB PDU", "an endless command", "a command that goes on", "no command"],
)
def test_what_cannot_be_a_request_is_not_waited_for(pdus, listen):
    listener = listen()
    with Wire(listener.port).associate() as wire:
        assert wire.ask(*pdus) in (ABORTED, None)
    call("echoscu", listener)


def test_a_stop_refuses_new_callers_and_lets_the_object_under_way_finish(listen):
    listener, (*begun, last) = listen(), c_store(image(), pdu_bytes=1000)
    with (
        Wire(listener.port).associate() as busy,
        Wire(listener.port).associate() as eager,
        Wire(listener.port).associate() as idle,
        ThreadPoolExecutor() as pool,
    ):
        for wire in (busy, eager):
            assert wire.status(*begun, last, *begun) == 0
        call("echoscu", listener)
        stopping = pool.submit(listener.stop)
        wait_for(lambda: is_closed(listener.port), "the port to close")
        assert idle.ask() == ABORTED
        assert not stopping.done()
        assert (busy.status(last, RELEASE), busy.ask()) == (0, RELEASED)
        assert (eager.status(last), eager.ask(*begun[:1])) == (0, ABORTED)
        stopping.result(30)
    assert len(listener.received) == 4


def test_a_stop_waits_only_so_long_and_frees_the_port(listen):
    entered, never = Event(), Event()
    listener = listen(lambda *_: (entered.set(), never.wait(60)), limits=Limits(drain_seconds=0.1))
    successor = Listener("NODE", "127.0.0.1", listener.port, print)
    with pytest.raises(EmbryonodeError, match=f"127.0.0.1:{listener.port}.*in use"):
        successor.start()
    with Wire(listener.port).associate() as wire:
        wire.sendall(b"".join(c_store(image())))
        assert entered.wait(30)
        listener.stop()
        assert wire.ask() is None
    never.set()
    successor.start()
    successor.stop()


def test_an_object_begun_inside_another_is_not_joined_to_it(listen):
    listener = listen()
    *abandoned, _ = c_store(image(PatientID="P-1"), pdu_bytes=1000)
    with Wire(listener.port).associate() as wire:
        assert wire.ask(*abandoned, *c_store(image(PatientID="P-2"))) in (ABORTED, None)
    assert not listener.received
