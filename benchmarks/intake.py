"""Images stored per second from DCMTK's storescu, by the node and by Orthanc.

Run `python -m benchmarks.intake [IMAGES ALREADY IN THE INDEX]` from the checkout.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import cv2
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
from tests.peers.orthanc import running_orthanc

STORESCU = "/usr/bin/storescu"  # pynetdicom installs one of the same name.
IMAGES = 400
ROUNDS = 3
_patients = count()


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


def rate(files: list[Path], ae_title: str, port: int, associations: int) -> float:
    command = [STORESCU, "-R", "-xy", "-aec", ae_title, "127.0.0.1", str(port)]
    began = time.perf_counter()
    senders = [
        subprocess.Popen(
            [*command, *files[first::associations]], env=os.environ | {"TCP_NODELAY": "1"}
        )
        for first in range(associations)
    ]
    if any(sender.wait() for sender in senders):
        sys.exit("storescu failed")
    return len(files) / (time.perf_counter() - began)


def main(folder: Path, rows: int) -> None:
    export = folder / "export"
    export.mkdir()
    picture = cv2.imencode(".jpg", Simulation(1).stack(44)[3], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    for run in range(1, IMAGES + 1):
        (export / f"WELL1_RUN{run}.jpg").write_bytes(picture.tobytes())
    fill_index(folder / "var", rows)
    config = write_config(folder, default_models_dir(), quiet_seconds=3600)
    with running_orthanc(folder / "orthanc") as orthanc, serving(config) as node:
        orthanc.add_modality("STORESCU")
        receivers = {"EMBRYONODE": node.port, "ORTHANC": orthanc.dicom_port}
        for associations in (1, 4):
            rates: dict[str, list[float]] = {name: [] for name in receivers}
            for _ in range(ROUNDS + 1):
                files = new_images(export, folder / "dicom")
                for name, port in receivers.items():
                    rates[name].append(rate(files, name, port, associations))
            # The first round shares the machine with the worker's start.
            medians = (
                f"{name} {statistics.median(each[1:]):.0f}/s" for name, each in rates.items()
            )
            print(f"Associations {associations}:", ", ".join(medians))
        assert node.status().instances == rows + 2 * (ROUNDS + 1) * IMAGES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 0)
