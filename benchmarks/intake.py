"""Images stored per second by C-STORE, by the node and by Orthanc.

Run `python -m benchmarks.intake CACHE [IMAGES ALREADY IN THE INDEX]` from the checkout. Rounds
alternate between the two. `EMBRYONODE_DICOM__PROCESSES` sets the number of listener processes.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil
import sqlalchemy as sa

from benchmarks.reference_embryo import REFERENCE, build
from embryonode.exports.conversion import convert
from embryonode.exports.reading import Context, read_embryos
from embryonode.models.downloads import default_models_dir
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from embryonode.store.place import Place
from embryonode.store.tables import objects
from tests.end_to_end.commands import run, serving, write_config
from tests.peers.orthanc import dcmtk_environment, running_orthanc
from tests.peers.waiting import wait_for

STORESCU = "/usr/bin/storescu"  # pynetdicom installs one of the same name.
IMAGES = 1400
SLOW_IMAGES = 30
"""For each association to Orthanc as shipped."""
ROUNDS = 5
_patients = count()


class Receiver(NamedTuple):
    ae_title: str
    port: int
    instances: Callable[[], int]


@contextmanager
def node(folder: Path, rows: int = 0):
    """A real `serve`, warm, with that many rows in its index. It puts analysis off for an hour."""
    folder.mkdir(parents=True)
    fill_index(Place(folder / "var"), rows)
    with serving(write_config(folder, default_models_dir(), quiet_seconds=3600)) as served:
        wait_for(lambda: served.ask("/readyz").is_success, "the node to warm up", seconds=300)
        yield Receiver("EMBRYONODE", served.port, lambda: served.status().instances)


@contextmanager
def orthanc(folder: Path, *, no_delay: bool):
    with running_orthanc(folder, no_delay=no_delay) as peer:
        peer.add_modality("STORESCU")
        instances = lambda: peer.http.get("/statistics").json()["CountInstances"]  # noqa: E731
        yield Receiver(peer.ae_title, peer.dicom_port, instances)


def fill_index(place: Place, rows: int) -> None:
    """With keys as scattered as real ones."""
    same = {"state": "stored", "header": " " * 1000, "calling_ae": "", "size_bytes": 0}
    with own(place) as store, store.index.writing() as connection:
        for _ in range(rows // 1000):
            keys = (os.urandom(32).hex() for _ in range(1000))
            batch = [
                {"fingerprint": key, "sop_instance_uid": f"2.25.{int(key[:30], 16)}"}
                for key in keys
            ]
            connection.execute(sa.insert(objects).values(**same, received_at=system_clock()), batch)


def new_images(export: Path, out: Path, most: int | None = None) -> list[Path]:
    """The export's first images, as a new patient's, so that no receiver has them yet."""
    context = Context(patient_id=f"P{next(_patients)}", start_hours=1, interval_minutes=15)
    [embryo] = read_embryos([export], context)
    stacks = embryo.record.stacks
    enough = stacks[: most and -(-most // len(stacks[0].planes))]
    return convert(embryo.record.model_copy(update={"stacks": enough}), out)[:most]


def storescu(receiver: Receiver, files: list[Path], associations=1, *, no_delay=False) -> float:
    """Images a second from DCMTK's sender. The receiver must not have the files yet."""
    command = [STORESCU, "-R", "-xy", "-aec", receiver.ae_title, "127.0.0.1", str(receiver.port)]
    environment = dcmtk_environment(no_delay)

    def send():
        shares = (files[first::associations] for first in range(associations))
        senders = [subprocess.Popen([*command, *share], env=environment) for share in shares]
        assert {sender.wait() for sender in senders} == {0}, "storescu failed"

    return _rate(receiver, len(files), send)


def convert_and_send(receiver: Receiver, export: Path, out: Path) -> float:
    """Images a second through both commands, with their starts. `out` must be new."""
    context = ["--patient-id", f"P{next(_patients)}", "--start-hours", 1, "--interval-minutes", 15]
    address = ["--port", receiver.port, "--ae-title", receiver.ae_title, "--calling-ae", "STORESCU"]

    def both():
        run("convert", export, "--out", out, *context)
        run("send", out, *address)

    return _rate(receiver, len(list(export.rglob("*.jpg"))), both)


def _rate(receiver: Receiver, images: int, send: Callable[[], None]) -> float:
    before = receiver.instances()
    os.sync()  # Or the receiver would wait for the disk to take the files that were just made.
    began = time.perf_counter()
    send()
    seconds = time.perf_counter() - began
    assert receiver.instances() == before + images, "Not every image was new, and stored."
    return images / seconds


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def spread(rates: list[float]) -> str:
    return f"{statistics.median(rates):.0f}/s ({min(rates):.0f} to {max(rates):.0f})"


def summary(rounds: list[tuple[float, float]]) -> str:
    """Of rates, each with its milliseconds of CPU an image."""
    rates, costs = zip(*rounds, strict=True)
    return f"{spread(list(rates))}, {statistics.median(costs):.2f} ms of CPU"


def compare(title: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    ratio = statistics.median(a / b for a, b in rounds)
    a, b = map(list, zip(*rounds, strict=True))
    print(f"{title}: node {spread(a)}; Orthanc {spread(b)}; {ratio:.2f}x", flush=True)


def main(folder: Path, export: Path, rows: int) -> None:
    def one(receiver, images, associations=1, no_delay=False):
        files = new_images(export, folder / "dicom", images)
        return storescu(receiver, files, associations, no_delay=no_delay)

    with (
        node(folder / "node", rows) as ours,
        orthanc(folder / "shipped", no_delay=False) as shipped,
        orthanc(folder / "tuned", no_delay=True) as tuned,
    ):
        for n in (1, 4):
            slow = partial(one, shipped, SLOW_IMAGES * n, n)
            compare(f"As shipped, {n} at once", partial(one, ours, IMAGES, n), slow)
        both = (partial(one, each, IMAGES, 4, True) for each in (ours, tuned))
        compare("TCP_NODELAY, 4 at once", *both)
        compare(
            "convert, then send",
            lambda: convert_and_send(ours, export, Path(tempfile.mkdtemp(dir=folder))),
            partial(one, shipped, SLOW_IMAGES),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), build(sys.argv[1], REFERENCE).folder, *map(int, sys.argv[2:] or [0]))
