"""What the store holds, and everything in it that is stuck, with the reason."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from embryonode.sdk import Frozen
from embryonode.store.folder import visit
from embryonode.store.outbox.deliveries import IS_OF_A_REPORT
from embryonode.store.place import Place
from embryonode.store.received.watched import Watched, WatchProblem
from embryonode.store.roles import Role
from embryonode.store.running import problems
from embryonode.store.running.backlog import Backlog, Disk, backlog, disk
from embryonode.store.running.nodes import RunningNode
from embryonode.store.running.problems import (
    CohortProblem,
    DeliveryProblem,
    EmbryoProblem,
    ObjectProblem,
    SupplementProblem,
)
from embryonode.store.tables import (
    CohortState,
    DeliveryState,
    EmbryoState,
    ObjectState,
    SupplementState,
    cohorts,
    deliveries,
    embryos,
    objects,
    reports,
    supplements,
)
from embryonode.store.tables.keeping import expired

_WITHOUT = {
    Role.INTAKE: "No running node has the role intake, so nothing is received.",
    Role.WORKER: "No running node has the role worker, so nothing is analysed or sent.",
}


class Overview(Frozen):
    data_dir: Path
    running: bool = False
    nodes: tuple[RunningNode, ...] = ()
    disk: Disk | None = None
    backlog: Backlog = Backlog()
    instances: int = 0
    entries: int = 0
    conflicting: int = 0
    quarantined: int = 0
    reports: int = 0
    summaries: int = 0
    embryos: dict[EmbryoState, int] = dict.fromkeys(EmbryoState, 0)
    cohorts: dict[CohortState, int] = dict.fromkeys(CohortState, 0)
    deliveries: dict[DeliveryState, int] = dict.fromkeys(DeliveryState, 0)
    supplements: dict[SupplementState, int] = dict.fromkeys(SupplementState, 0)
    supplement_deliveries: dict[DeliveryState, int] = dict.fromkeys(DeliveryState, 0)
    embryo_problems: tuple[EmbryoProblem, ...] = ()
    cohort_problems: tuple[CohortProblem, ...] = ()
    delivery_problems: tuple[DeliveryProblem, ...] = ()
    supplement_problems: tuple[SupplementProblem, ...] = ()
    object_problems: tuple[ObjectProblem, ...] = ()
    watch_problems: tuple[WatchProblem, ...] = ()

    @property
    def alarms(self) -> list[str]:
        """What stops the node as a whole, or all that goes to one destination."""
        played = {role for node in self.nodes for role in node.roles}
        found = [said for role, said in _WITHOUT.items() if role not in played]
        if not played:
            found = ["The node is not running, so nothing is received, analysed or sent."]
        if self.disk and self.disk.is_full:
            found.append(f"{self.disk.shortage} Make room in {self.data_dir}.")
        return found + [
            f"Deliveries to {name} are failing. {each.failure or ''}".strip()
            for name, each in self.backlog.destinations.items()
            if each.failing_since
        ]

    @property
    def is_settled(self) -> bool:
        """Whether nothing is left to analyse, draw or send."""
        return not (
            self.embryos[EmbryoState.WAITING]
            or self.supplements[SupplementState.WAITING]
            or self.deliveries[DeliveryState.PENDING]
            or self.supplement_deliveries[DeliveryState.PENDING]
        )


def overview(place: Place, min_free_megabytes: int | None = None) -> Overview:
    """The disk is looked at only if `min_free_megabytes` is given."""
    data_dir = place.data_dir.absolute()
    with visit(replace(place, data_dir=data_dir)) as store:
        if store is None:
            return Overview(data_dir=data_dir)
        nodes, exports = store.nodes.alive(), Watched(store.index).problems()
        with store.index.reading() as connection:
            # Two counts, since one that left the removed out would read every object's row.
            is_removed = objects.c.fingerprint.in_(sa.select(expired.c.fingerprint))
            kept = Counter(_count(connection, objects, ObjectState))
            kept.subtract(_count(connection, objects, ObjectState, is_removed))
            return Overview(
                data_dir=data_dir,
                running=bool(nodes),
                nodes=tuple(nodes),
                disk=None if min_free_megabytes is None else disk(data_dir, min_free_megabytes),
                backlog=backlog(connection),
                instances=kept[ObjectState.STORED],
                entries=kept[ObjectState.ENTRY],
                conflicting=kept[ObjectState.CONFLICTING] + kept[ObjectState.DISPUTED],
                quarantined=kept[ObjectState.QUARANTINED],
                reports=connection.execute(
                    sa.func.count(reports.c.embryo_id).select()
                ).scalar_one(),
                summaries=connection.execute(
                    sa.func.count(reports.c.cohort_id).select()
                ).scalar_one(),
                embryos=_count(connection, embryos, EmbryoState),
                cohorts=_count(connection, cohorts, CohortState),
                deliveries=_count(connection, deliveries, DeliveryState, IS_OF_A_REPORT),
                supplements=_count(connection, supplements, SupplementState),
                supplement_deliveries=_count(
                    connection, deliveries, DeliveryState, ~IS_OF_A_REPORT
                ),
                embryo_problems=problems.embryo_problems(connection),
                cohort_problems=problems.cohort_problems(connection),
                delivery_problems=problems.delivery_problems(connection),
                supplement_problems=problems.supplement_problems(connection),
                object_problems=problems.object_problems(connection, store),
                watch_problems=tuple(exports[::-1][: problems.LISTED]),
            )


def _count(
    connection: sa.Connection, table: sa.Table, states: Any, *where: sa.ColumnElement[bool]
) -> dict[Any, int]:
    query = sa.select(table.c.state, sa.func.count()).where(*where)
    rows = connection.execute(query.group_by(table.c.state))
    return dict.fromkeys(states, 0) | {states(state): count for state, count in rows}
