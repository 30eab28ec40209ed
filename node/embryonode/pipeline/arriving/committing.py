"""From a PACS's answer about storage commitment, on the node's listener, to the outbox."""

from dataclasses import dataclass

import structlog
from pydicom import Dataset

from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.outbox.commitments import Commitments
from embryonode.transport.commitment import read_result

log = structlog.get_logger()


@dataclass(frozen=True)
class Committing:
    store: Store
    clock: Clock

    def __call__(self, calling_ae: str, information: Dataset) -> None:
        """The random Transaction UID says who was asked: a PACS may answer under another title."""
        known = Commitments(self.store.index).answer(*read_result(information), self.clock())
        (log.info if known else log.warning)("commitment answered", sender=calling_ae, known=known)
