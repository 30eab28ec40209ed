"""Sets aside all of a held embryo's images, so that it can be sent afresh.

Nobody chooses here which were right: the sender says so, by sending them again.
"""

from datetime import datetime

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.store.assessed import analyses, histories, members
from embryonode.store.files import Files
from embryonode.store.outbox import deliveries
from embryonode.store.reviewed import corrections
from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects, reports


def discard(connection: sa.Connection, files: Files, embryo_id: int, now: datetime) -> int:
    """Returns the number of images."""
    held = connection.execute(
        sa.update(embryos)
        .where(embryos.c.id == embryo_id, embryos.c.state == EmbryoState.HELD)
        .values(
            state=EmbryoState.DISCARDED,
            reason=None,
            due_at=None,
            revision=embryos.c.revision + 1,
            corrected=embryos.c.corrected + 1,
        )
    ).rowcount
    if not held:
        raise EmbryonodeError(
            f"No embryo numbered {embryo_id} is held. `embryonode status` lists those that are."
        )
    made = corrections.around(connection, embryo_id)
    signed = histories.history(connection, files, embryo_id, made).signed
    if signed or any(not each.undone for each in made):
        raise EmbryonodeError(
            f"Embryo {embryo_id} has been signed or corrected, so its images are kept. "
            "Reassign, split or retract it in the console."
        )
    deliveries.cancel(connection, reports.c.embryo_id == embryo_id)
    members.remove(connection, embryo_id, now)
    analyses.forget(connection, embryo_id)
    return connection.execute(
        sa.update(objects)
        .where(objects.c.embryo_id == embryo_id, objects.c.state != ObjectState.DISCARDED)
        .values(state=ObjectState.DISCARDED, reason=None)
    ).rowcount
