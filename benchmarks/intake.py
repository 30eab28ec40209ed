"""Images stored per second from DCMTK's storescu, by the node and by Orthanc.

Run `python -m benchmarks.intake [IMAGES ALREADY IN THE INDEX]` from the checkout. Rounds alternate
between the two. `EMBRYONODE_DICOM__PROCESSES` sets the number of listener processes.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil
import sqlalchemy as sa

from embryonode.exports.conversion import convert
from embryonode.exports.reading import Context, read_embryos
from embryonode.models.downloads import default_models_dir
from embryonode.pipeline.clock import system_clock
from embryonode.simulator import Simulation
from embryonode.store.folder import own
from embryonode.store.place import Place
from embryonode.store.tables import objects
from tests.end_to_end.commands import serving, write_config
from tests.peers.orthanc import dcmtk_environment, running_orthanc
from tests.peers.waiting import wait_for

STORESCU = "/usr/bin/storescu"  # pynetdicom installs one of the same name.
IMAGES = 800
SLOW_IMAGES = 40
"""For each association to Orthanc as shipped."""
ROUNDS = 5
_patients = count()


class Receiver(NamedTuple):
    ae_title: str
    port: int
    processes: list[psutil.Process]


def new_images(export: Path, out: Path) -> list[Path]:
    context = Context(patient_id=f"P{next(_patients)}", start_hours=1, interval_minutes=15)
    [embryo] = read_embryos([export], context)
    return convert(embryo.record, out)


def fill_index(data_dir: Path, rows: int) -> None:
    same = {"state": "stored", "header": " " * 1000, "calling_ae": "", "size_bytes": 0}
    with own(Place(data_dir)) as store, store.index.writing() as connection:
        for _ in range(rows // 1000):
            keys = (os.urandom(32).hex() for _ in range(1000))
            batch = [
                {"fingerprint": key, "sop_instance_uid": f"2.25.{int(key[:30], 16)}"}
                for key in keys
            ]
            connection.execute(sa.insert(objects).values(**same, received_at=system_clock()), batch)


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def send(
    files: list[Path], receiver: Receiver, associations: int, no_delay: bool
) -> tuple[float, float]:
    """Images a second, and the receiver's milliseconds of CPU for each."""
    command = [STORESCU, "-R", "-xy", "-aec", receiver.ae_title, "127.0.0.1", str(receiver.port)]
    began, used = time.perf_counter(), cpu_seconds(receiver.processes)
    senders = [
        subprocess.Popen([*command, *files[first::associations]], env=dcmtk_environment(no_delay))
        for first in range(associations)
    ]
    if any(sender.wait() for sender in senders):
        sys.exit("storescu failed")
    seconds = time.perf_counter() - began
    return len(files) / seconds, 1000 * (cpu_seconds(receiver.processes) - used) / len(files)


def compare(folder: Path, node: Receiver, no_delay: bool) -> int:
    """Gives the number of images that the node was sent."""
    sent, others = 0, set(psutil.Process().children())
    with running_orthanc(folder / f"orthanc-{no_delay}", no_delay=no_delay) as orthanc:
        orthanc.add_modality("STORESCU")
        processes = list(set(psutil.Process().children()) - others)
        peer = Receiver(orthanc.ae_title, orthanc.dicom_port, processes)
        for associations in (1, 4):
            ours, theirs = [], []
            for _ in range(ROUNDS):
                files = new_images(folder / "export", folder / "dicom")
                ours.append(send(files, node, associations, no_delay))
                few = files if no_delay else files[: SLOW_IMAGES * associations]
                theirs.append(send(few, peer, associations, no_delay))
                sent += len(files)
            ratio = statistics.median(a[0] / b[0] for a, b in zip(ours, theirs, strict=True))
            print(
                f"{'TCP_NODELAY' if no_delay else 'As shipped'}, associations {associations}: "
                f"node {summary(ours)}; Orthanc {summary(theirs)}; {ratio:.2f}x",
                flush=True,
            )
    return sent


def summary(rounds: list[tuple[float, float]]) -> str:
    rates, costs = zip(*rounds, strict=True)
    spread = f"{min(rates):.0f} to {max(rates):.0f}"
    return f"{statistics.median(rates):.0f}/s ({spread}), {statistics.median(costs):.2f} ms of CPU"


def main(folder: Path, rows: int) -> None:
    export = folder / "export"
    export.mkdir()
    picture = cv2.imencode(".jpg", Simulation(1).stack(44)[3], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    for run in range(1, IMAGES + 1):
        (export / f"WELL1_RUN{run}.jpg").write_bytes(picture.tobytes())
    fill_index(folder / "var", rows)
    with serving(write_config(folder, default_models_dir(), quiet_seconds=3600)) as served:
        wait_for(lambda: served.ask("/readyz").is_success, "the node to warm up", seconds=300)
        process = psutil.Process(served.process.pid)
        node = Receiver("EMBRYONODE", served.port, [process, *process.children()])
        sent = sum(compare(folder, node, no_delay) for no_delay in (False, True))
        assert served.status().instances == rows + sent


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 0)
