"""Port checks, broken transfers and garbage, sent to a listener of its own on loopback.

Run `python -m benchmarks.faults.connections [SEED [COUNT]]` from the checkout. It fails if the
listener's process dies or hangs, grows in threads, descriptors or memory, or leaves a file behind.
"""

import random
import socket
import sys
import tempfile
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import psutil

from embryonode.config import Config
from embryonode.pipeline.arriving.listening import listening
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from tests.intake.objects import image
from tests.intake.wire import ABORT, RELEASE, RELEASED, Wire, c_store, fragment, request
from tests.peers.waiting import wait_for

GROWTH_MEGABYTES = 40
"""The allocator keeps some of what a few large objects at once have needed."""


class Usage(NamedTuple):
    threads: int
    descriptors: int
    megabytes: int


def mutated(data: bytes, dice: random.Random) -> bytes:
    changed = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        changed[dice.randrange(len(changed))] = dice.choice([0, 255, dice.randrange(256)])
    return bytes(changed)


def misbehave(port: int, dice: random.Random, small: list[bytes], large: list[bytes]) -> None:
    asking, noise = request(), dice.randbytes(dice.randint(1, 300))
    transfer = b"".join(large if dice.random() < 0.1 else small)
    at_once = [b"", b"", noise, asking[: dice.randrange(len(asking))], mutated(asking, dice)]
    at_once += [b"GET / HTTP/1.1\r\n\r\n", request(called="OTHER"), asking + transfer[:500], ABORT]
    later = [b"", noise, asking, ABORT, RELEASE + RELEASE, b"\x04\0\xff\xff\xff\xff"]
    later += [transfer[: dice.randrange(len(transfer))], transfer[:-1], small[0] + ABORT]
    later += [small[0] + RELEASE, mutated(small[0], dice) + small[1], small[1], small[0] + small[0]]
    later += [fragment(noise, dice.randrange(4), dice.choice([1, 1, 3]))]
    with Wire(port) as wire:
        is_associated = dice.random() < 0.5
        if is_associated:
            wire.associate()
        with suppress(ConnectionError):
            wire.sendall(dice.choice(later if is_associated else at_once))
        if dice.random() < 0.3:
            wire.reset()
            return
        with suppress(OSError):
            wire.shutdown(socket.SHUT_WR)
        while wire.ask():  # Times out if the listener hangs.
            pass


def main(seed: int = 0, count: int = 10_000) -> None:
    dice = random.Random(seed)
    small, large = c_store(image()), c_store(image(pixels=np.zeros((2400, 2400), np.uint8)))
    with tempfile.TemporaryDirectory() as folder:
        dicom = {"ae_title": "NODE", "port": 0, "processes": 1}
        room = {"min_free_megabytes": 0}
        config = Config.model_validate({"data_dir": folder, "dicom": dicom, "storage": room})
        others = set(psutil.Process().children())
        with own(config.place) as store, listening(config, store, system_clock) as port:
            [process] = [
                child
                for child in set(psutil.Process().children()) - others
                if "spawn_main" in " ".join(child.cmdline())
            ]

            def after(rounds: int) -> Usage:
                for _ in range(rounds):
                    misbehave(port, dice, small, large)
                with Wire(port).associate() as wire:
                    assert wire.status(*c_store(image())) == 0
                    assert wire.ask(RELEASE) == RELEASED
                wait_for(lambda: len(process.net_connections("tcp")) == 1, "all to be closed")
                return usage()

            def usage() -> Usage:
                megabytes = process.memory_info().rss >> 20
                return Usage(process.num_threads(), process.num_fds(), megabytes)

            before, last = after(min(count, 200) // 2), after(count)
            wait_for(lambda: usage().threads <= before.threads, "its threads to end")
            print(f"Seed {seed}, {count:,} connections: from {before} to {last}")
            assert last.descriptors <= before.descriptors
            assert last.megabytes <= before.megabytes + GROWTH_MEGABYTES
            assert not list(store.files.incoming.iterdir())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
