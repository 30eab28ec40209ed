"""Embryos followed live by a real `embryonode serve`, which delivers to Orthanc and a folder.

Each embryo has 0 to 5 days of history (`live_store` says how that is made), and is
sent a 7-plane stack every 10 minutes, evenly staggered. New stacks are distinct bytes. The node
starts after the store is built, so the run is also that of a restart.
"""

import sys
import time
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks import live_store, site
from benchmarks.reference_embryo import Shape
from embryonode.store.assessed import analyses
from embryonode.store.folder import visit
from embryonode.store.received import holdings
from embryonode.store.tables import EmbryoState, embryos
from embryonode.store.tables.learning import tallies
from embryonode.store.tables.worklist import worklist
from tests.peers.waiting import wait_for

LIVE = Shape("live", time_points=724, interval_minutes=10)
QUIET_SECONDS = 5


@dataclass(frozen=True)
class Followed:
    set_up_seconds: float
    stacks: int
    reports: int
    """Those that Orthanc holds, summaries included."""
    lags: list[float] = field(repr=False)
    """For each stack as sent, from the end of its quiet period to its assessment, in seconds."""
    sender_behind_seconds: float
    undelivered: int
    """Reports and sets of pictures not yet at a destination when the last stack was assessed."""
    lane_seconds: float
    """Of wall time in the one analysis lane, for a stack."""
    core_seconds: float
    """Of all the node's processes, for a stack. Explanations use up what would be idle."""
    peak_megabytes: float

    @property
    def lags_by_quarter(self):
        """Medians. They rise if the queue grows."""
        size = ceil(len(self.lags) / 4)
        return [median(self.lags[at : at + size]) for at in range(0, len(self.lags), size)]


def follow(built, costem, count=1000, minutes=20, *, round_seconds=600):
    """A shorter `round_seconds` lets a few embryos load the node as many would."""
    called, stacks = time.time(), int(count * minutes * 60 / round_seconds)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        config = site.configure(folder, costem, QUIET_SECONDS)
        template = site.Template.of(built, folder / "template", built.start_hours)
        longest = len(template.stacks) - ceil(stacks / count)
        followed = _dish_by_dish(live_store.fill(config, template, count, longest))
        for turn in range(stacks):
            patient, embryo, length = followed[turn % count]
            at = length + turn // count
            template.write(slice(at, at + 1), folder / f"sent/{turn}", patient, embryo)
        with site.running(folder) as (served, orthanc), site.megabytes(served) as samples:
            wait_for(lambda: _is_listed(config, count), "the console's lists", seconds=900)
            spent, began, sent = site.core_seconds(served), time.time(), []
            for turn in range(stacks):
                time.sleep(max(began + turn * round_seconds / count - time.time(), 0))
                site.send(served, folder / f"sent/{turn}")
                sent.append((followed[turn % count][1], time.time()))
            behind = time.time() - began - (stacks - 1) * round_seconds / count
            wait_for(lambda: _has_caught_up(config), "the last assessment", seconds=1800)
            spent, assessed = site.core_seconds(served) - spent, served.events("assessed")
            status = served.status()
            outboxes = (status.deliveries, status.supplement_deliveries)
            undelivered = sum(each["pending"] for each in outboxes)
            wait_for(lambda: not served.status().deliveries.get("pending"), "Orthanc", seconds=300)
            run = Followed(
                began - called,
                stacks,
                len(orthanc.instances(Modality="SR")),
                _lags(sent, assessed),
                behind,
                undelivered,
                mean(each["seconds"] for each in assessed),
                spent / stacks,
                max(samples),
            )
            print(f"Yet to be checked: {run}, lags {run.lags_by_quarter}", file=sys.stderr)
            _require_answers(config, served, {embryo for embryo, _ in sent})
            return run


def _dish_by_dish(followed):
    """Young and old cycles alternate, so that no part of a round is easier than another."""
    return sorted(followed, key=lambda each: (each[0] * 0.618034 % 1, each[1]))


def _is_listed(config, count):
    """As a node has its embryos that has been following them. Else the first lags would be long."""
    return all(_rows(config, sa.select(table)) == count for table in (worklist, tallies))


def _has_caught_up(config):
    return not _rows(config, sa.select(embryos).filter_by(state=EmbryoState.WAITING))


def _rows(config, query):
    time.sleep(0.5)
    with visit(config.place) as store, store.index.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))


def _lags(sent, assessed):
    ends = {}
    for each in assessed:
        ends.setdefault(each["embryo"], []).append(site.seconds_of(each))
    return [
        next(end for end in ends[embryo] if end > at) - at - QUIET_SECONDS for embryo, at in sent
    ]


def _require_answers(config, served, embryo_ids):
    """Each embryo's newest analysis is of its newest stack, and answers what its age allows."""
    if errors := [each for each in served.events() if each["level"] in ("warning", "error")]:
        raise RuntimeError(f"The run does not count: {errors[0]}")
    with visit(config.place) as store, store.index.reading() as connection:
        for embryo_id in embryo_ids:
            found = analyses.newest(connection, embryo_id)
            hours = found.basis.newest_stack.hours_post_insemination
            live_store.require_answers_for_its_age(found.analysis, hours)
            if found.basis.last_object != holdings.last_number(connection, embryo_id):
                raise RuntimeError(f"The run does not count: embryo {embryo_id} is out of date.")
