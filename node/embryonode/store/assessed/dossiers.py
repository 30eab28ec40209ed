"""All that the index says of one embryo at one moment, short of its images."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from embryonode.domain.corrections import Correction
from embryonode.domain.history import History
from embryonode.domain.review import NoSuchEmbryoError
from embryonode.store.assessed import analyses, histories, members
from embryonode.store.files import Files
from embryonode.store.keeping import expiry
from embryonode.store.received import holdings
from embryonode.store.reviewed import corrections
from embryonode.store.tables import EmbryoState, embryos

LARGEST_NUMBER = 2**63 - 1
_ROW = sa.select(embryos).where(embryos.c.id == sa.bindparam("embryo"))


@dataclass(frozen=True)
class Dossier:
    id: int
    key: str
    identifier: str
    state: EmbryoState
    reason: str | None
    revision: int
    corrected: int
    last_received_at: datetime
    cohort_id: int | None
    corrections: list[Correction]
    """Those that can bear on its objects."""
    history: History
    analysed: analyses.Analysed | None
    last_object: int
    """The last that was analysed or, before any analysis, received."""
    unanalysed: int
    expired: int
    """Its objects that retention has removed."""


def load(connection: sa.Connection, files: Files, embryo_id: int) -> Dossier:
    fits = 0 < embryo_id <= LARGEST_NUMBER
    if (row := connection.execute(_ROW, {"embryo": embryo_id if fits else 0}).first()) is None:
        raise NoSuchEmbryoError(f"There is no embryo numbered {embryo_id}.")
    made = corrections.around(connection, embryo_id) if row.corrected else []
    analysed = analyses.newest(connection, embryo_id)
    last = analysed.basis.last_object if analysed else holdings.last_number(connection, embryo_id)
    return Dossier(
        id=row.id,
        key=row.key,
        identifier=row.identifier,
        state=EmbryoState(row.state),
        reason=row.reason,
        revision=row.revision,
        corrected=row.corrected,
        last_received_at=row.last_received_at,
        cohort_id=members.cohort_id_of(connection, embryo_id),
        corrections=made,
        history=histories.history(connection, files, embryo_id, made),
        analysed=analysed,
        last_object=last,
        unanalysed=holdings.count_after(connection, embryo_id, last),
        expired=expiry.count(connection, embryo_id),
    )
