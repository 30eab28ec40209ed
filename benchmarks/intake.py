"""Images stored per second by C-STORE, by the node and by Orthanc."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks import large_index
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert
from embryonode.models.downloads import default_models_dir
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.end_to_end.commands import run, serving, write_config
from tests.peers.orthanc import dcmtk_environment, running_orthanc
from tests.peers.waiting import wait_for

STORESCU = "/usr/bin/storescu"  # pynetdicom installs one of the same name.
IMAGES = 1400
SLOW_IMAGES = 30
"""For each association to Orthanc as shipped."""
_patients = count()


class Receiver(NamedTuple):
    ae_title: str
    port: int
    instances: Callable[[], int]


@contextmanager
def node(folder: Path, rows: int = 0):
    """A real `serve`, warm, with that many rows in its index. It puts analysis off for an hour."""
    folder.mkdir(parents=True)
    with own(Place(folder / "var")) as store:
        large_index.fill(store, rows)
    with serving(write_config(folder, default_models_dir(), quiet_seconds=3600)) as served:
        wait_for(lambda: served.ask("/readyz").is_success, "the node to warm up", seconds=300)
        yield Receiver("EMBRYONODE", served.port, lambda: served.status().instances)


@contextmanager
def orthanc(folder: Path, *, no_delay: bool):
    with running_orthanc(folder, no_delay=no_delay) as peer:
        peer.add_modality("STORESCU")
        instances = lambda: peer.http.get("/statistics").json()["CountInstances"]  # noqa: E731
        yield Receiver(peer.ae_title, peer.dicom_port, instances)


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


def store_new(export, out, receiver, images, associations=1, *, no_delay=False) -> float:
    return storescu(receiver, new_images(export, out, images), associations, no_delay=no_delay)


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
