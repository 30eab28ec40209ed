"""From a sender's C-STORE to the report in Orthanc, through a real `embryonode serve`.

Each time ends when the node has Orthanc's answer and has closed the association, and
leaves out the quiet period. Each report goes to a folder at the same time, as in the smallest
configuration.
"""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks import site
from benchmarks.analysis import require_answers
from embryonode.store.folder import visit
from embryonode.store.place import Place
from embryonode.store.tables import embryos
from tests.peers.waiting import wait_for
from tests.pipeline.images import acknowledged

QUIET_SECONDS = 1
ONE_BY_ONE = 16
"""Of the earlier stacks. The rest come together, which leaves less in the embryo's memo."""
_CHECKPOINT_HOURS = 140.01
_GRADED = ("stage", "gardner-expansion")
_TIMED = ("t2", "tSB", "tB", "video-grade")


@dataclass(frozen=True)
class Trips:
    seconds: list[float]
    peak_megabytes: float
    """The highest sample of the node's summed PSS. For recordings, during the first alone."""


@contextmanager
def _node(built, costem, start_hours):
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        template = site.Template.of(built, folder / "template", start_hours)
        site.configure(folder, costem, QUIET_SECONDS)
        with site.running(folder) as (served, orthanc), site.megabytes(served) as samples:
            yield template, served, orthanc, samples


def _settle(served):
    """Explanations are not waited for: they run only on an idle core."""

    def is_idle():
        status = served.status()
        return not (status.embryos.get("waiting") or status.deliveries.get("pending"))

    wait_for(is_idle, "the node to finish its work", seconds=900)


def _stored_at(served, orthanc, embryo, version, codes):
    """When Orthanc had that version, which must answer those findings."""

    def delivered():
        time.sleep(0.25)  # The log is read seldom, so that this takes little from the node.
        wanted = {"embryo": embryo, "version": version, "supplement": None, "destination": "pacs"}
        wanted["state"] = "delivered"
        events = served.events("delivery attempted")
        return [e for e in events if all(e.get(key) == value for key, value in wanted.items())]

    event = wait_for(delivered, "the report", seconds=300)[0]
    with visit(Place(served.folder / "var")) as store:
        report = store.reports.latest(embryo)
    require_answers(report.analysis, *codes)
    if not orthanc.instances(SOPInstanceUID=report.uid):
        raise RuntimeError(f"The run does not count: Orthanc lacks the report. {event}")
    return site.seconds_of(event)


def _received_at(served, embryo):
    """Of its last image, which is a little before that was acknowledged."""
    query = sa.select(embryos.c.last_received_at).filter_by(id=embryo)
    with visit(Place(served.folder / "var")) as store, store.index.reading() as connection:
        return connection.scalar(query).timestamp()


def stills(built, costem, runs=5):
    """From before the sender's association. The first run is the node's first embryo."""
    with _node(built, costem, built.start_hours) as (template, served, orthanc, samples):
        seconds = []
        for run in range(1, runs + 1):
            folder = template.write(slice(1), served.folder / f"sent/{run}", run, run)
            began = time.time()
            list(acknowledged(served.port, sorted(folder.iterdir())))
            seconds.append(_stored_at(served, orthanc, run, 1, _GRADED) - began - QUIET_SECONDS)
            time.sleep(3)  # Its pictures are drawn and sent.
            _settle(served)
        return Trips(seconds, max(samples))


def checkpoints(built, costem, runs=3):
    """From the arrival of a recording's last stack, which is the first after 140 h."""
    count = built.shape.time_points
    start = _CHECKPOINT_HOURS - (count - 1) * built.shape.interval_minutes / 60
    with _node(built, costem, start) as (template, served, orthanc, samples):
        seconds, peaks, together = [], [], count - 1 - ONE_BY_ONE

        def send(run, first, end):
            folder = template.write(slice(first, end), served.folder / f"{run}/{first}", run, run)
            site.send(served, folder)
            return _received_at(served, run) + QUIET_SECONDS

        for run in range(1, runs + 1):
            for first, end in [(0, together), *((at, at + 1) for at in range(together, count - 1))]:
                send(run, first, end)
                time.sleep(QUIET_SECONDS)
                _settle(served)
            with visit(Place(served.folder / "var")) as store:
                version = store.reports.latest(run).version + 1
            due = send(run, count - 1, count)
            seconds.append(_stored_at(served, orthanc, run, version, _GRADED + _TIMED) - due)
            peaks.append(max(samples))
        return Trips(seconds, peaks[0])
