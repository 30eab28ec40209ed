"""`kill -9` at random moments, between a sender, Orthanc and a FHIR server.

    python -m benchmarks.faults.kills [SEED [COUNT]]

The node is whole but for its plugins, which are scripted so that a life takes seconds.
"""

import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from pydicom import dcmread

from embryonode.config import Config
from embryonode.models.downloads import default_models_dir
from embryonode.store.folder import visit
from embryonode.store.running.overview import overview
from embryonode.store.tables import attachments, deliveries, embryos, objects, reports
from embryonode.transport.dimse import AssociationError, store_files
from tests.end_to_end.commands import ID_SYSTEM, PATIENT_ID, charted, destinations, value
from tests.peers.medplum import running_medplum
from tests.peers.orthanc import running_orthanc
from tests.peers.waiting import wait_for
from tests.pipeline.images import encoded, image
from tests.pipeline.lives import Life

PHASES = ("intake", "analysis", "delivery")
_BURST = 6


class Sender:
    """Like a PACS, it sends again whatever was not acknowledged, and nothing else."""

    def __init__(self, folder, rng):
        self._folder, self._rng = folder, rng
        self.newest_hours, self.waiting, self.acknowledged = {}, [], []

    def photograph(self):
        """A new embryo, or later images of an earlier one."""
        known = list(self.newest_hours)
        name = self._rng.choice(known) if known and self._rng.random() < 0.3 else f"E{len(known)}"
        for _ in range(_BURST):
            hours = self.newest_hours[name] = self.newest_hours.get(name, 10) + 3
            self.waiting.append(self._folder / f"{name}-{hours}.dcm")
            self.waiting[-1].write_bytes(encoded(image(name, hours)))

    def send(self, port):
        peer = {"host": "127.0.0.1", "port": port, "called_ae": "EMBRYONODE", "calling_ae": "PACS"}
        with suppress(AssociationError):
            for outcome in store_files(list(self.waiting), **peer, timeout_seconds=60):
                if outcome.problem is None:
                    self.waiting.remove(outcome.path)
                    self.acknowledged.append(outcome.path)


def main(seed=1, count=200):
    """Raises `AssertionError` at the first loss or duplicate."""
    rng = random.Random(seed)
    with (
        TemporaryDirectory() as scratch,
        running_orthanc(Path(scratch, "orthanc")) as orthanc,
        running_medplum() as medplum,
    ):
        folder = Path(scratch)
        orthanc.add_modality("EMBRYONODE")
        medplum.add_patient(ID_SYSTEM, PATIENT_ID)
        settings = {
            "data_dir": folder / "var",
            "models_dir": default_models_dir(),
            "dicom": {"port": 0, "quiet_seconds": 0.1},
            "cohort": {"quiet_seconds": 86400},
            "destinations": destinations(orthanc, medplum),
        }
        place, sender, caught = Config(**settings).place, Sender(folder, rng), Counter()
        for number in range(count):
            with Life(settings, folder) as life:
                _kill_during(PHASES[number % 3], life, place, sender, rng)
            caught.update(_in_hand(place, sender))
            _check_images(place, sender.acknowledged[-3 * _BURST :])
        with Life(settings, folder) as life:
            sender.send(life.port())
            wait_for(lambda: _is_settled(place), "the backlog", seconds=120 + 5 * count)
        assert not sender.waiting
        _check_images(place, sender.acknowledged)
        found = _check_results(place, sender, orthanc, medplum)
    return {"kills": count, **{f"with {key} in hand": caught[key] for key in PHASES}, **found}


def _kill_during(phase, life, place, sender, rng):
    sender.photograph()
    target = len(sender.acknowledged) + rng.randrange(1, len(sender.waiting))
    began, port = life.folder / "began", life.port()
    began.unlink(missing_ok=True)
    before = _count(place, deliveries.c.first_sent_at.is_not(None))
    sending = threading.Thread(target=sender.send, args=[port])
    sending.start()
    if phase == "intake":
        while sending.is_alive() and len(sender.acknowledged) < target:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.005))
    elif phase == "analysis":
        wait_for(began.exists, "an analysis", seconds=120)
        time.sleep(rng.uniform(0, 0.3))
    else:
        is_sent = deliveries.c.first_sent_at.is_not(None)
        wait_for(lambda: _count(place, is_sent) > before, "a delivery", seconds=120)
        time.sleep(rng.uniform(0, 0.3))
    life.signal(signal.SIGKILL, children_too=rng.random() < 0.5)
    sending.join()


def _in_hand(place, sender):
    is_cut_short = deliveries.c.first_sent_at.is_not(None) & (deliveries.c.state == "pending")
    found = sender.waiting, _count(place, embryos.c.state == "waiting"), _count(place, is_cut_short)
    return [phase for phase, unfinished in zip(PHASES, found, strict=True) if unfinished]


def _rows(place, query):
    with visit(place) as store, store.index.reading() as connection:
        return connection.execute(query).all()


def _count(place, condition):
    return _rows(place, sa.select(sa.func.count()).where(condition))[0][0]


def _is_settled(place):
    time.sleep(0.2)
    return overview(place).is_settled


def _check_images(place, paths):
    stored = dict(_rows(place, sa.select(objects.c.sop_instance_uid, objects.c.fingerprint)))
    with visit(place) as store:
        for sent in map(dcmread, paths):
            assert sent.SOPInstanceUID in stored, "An acknowledged image is not in the index."
            assert dcmread(store.files.path(stored[sent.SOPInstanceUID])) == sent


def _check_results(place, sender, orthanc, medplum):
    status = overview(place)
    assert status.instances == len(sender.acknowledged)
    assert status.embryo_problems + status.delivery_problems + status.supplement_problems == ()
    issued = _rows(place, sa.select(reports.c.uid, reports.c.embryo_id, reports.c.revision))
    assert len({row[1:] for row in issued}) == len(issued), "The same images were reported twice."
    drawn = _rows(place, sa.select(attachments.c.uid))
    # Orthanc would keep one UID twice if its study or series had changed between attempts.
    in_pacs = [orthanc.dataset(each).SOPInstanceUID for each in orthanc.instances()]
    assert sorted(in_pacs) == sorted(row.uid for row in (*issued, *drawn))
    for kind in ("DiagnosticReport", "Specimen", "Observation"):
        assert len(medplum.search(kind)) == len(sender.newest_hours), kind
    assert len(medplum.search("Provenance")) <= len(issued)
    with visit(place) as store:
        for name, hours in sender.newest_hours.items():
            stage = store.reports.latest(*store.embryos.named(name)).analysis.finding("stage")
            [observation] = charted(medplum, name)["stage"]
            assert (stage.at_hours, value(observation)) == (hours, stage.value)
    return {"images": status.instances, "reports": len(issued), "objects in Orthanc": len(in_pacs)}


if __name__ == "__main__":
    print(main(*map(int, sys.argv[1:])))
