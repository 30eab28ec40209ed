"""From the listener into the store."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from io import BytesIO
from pathlib import Path

import structlog
from pydicom import dcmread

from embryonode.config import Config
from embryonode.domain.cohort import cohort_of
from embryonode.domain.instance import Instance
from embryonode.intake.headers import NotForAnalysisError, UnreadableObjectError, read_instance
from embryonode.intake.profiles import Profiles
from embryonode.pipeline.clock import Clock
from embryonode.routing import choose
from embryonode.store.folder import Store
from embryonode.store.holdings import IN_USE
from embryonode.store.objects import Arrival
from embryonode.store.tables import ObjectState

log = structlog.get_logger()


@dataclass(frozen=True)
class Receipt:
    """What became of one object. A UID that could not be read is empty."""

    sop_class_uid: str = ""
    sop_instance_uid: str = ""
    study_uid: str = ""
    error: UnreadableObjectError | OSError | None = None
    """None stands for success. An `OSError` means that the object should be sent again later."""
    ignored: str | None = None
    """Why an object that was taken will not be analysed."""


@dataclass(frozen=True)
class Receiving:
    config: Config
    store: Store
    profiles: Profiles
    clock: Clock

    def receive_many(
        self, sources: list[bytes | Path], calling_ae: str, called_ae: str
    ) -> list[Receipt]:
        receipts = []
        for source in sources:
            try:
                self.receive(source, calling_ae, called_ae)
                receipts.append(Receipt())
            except (UnreadableObjectError, OSError) as error:
                receipts.append(Receipt(error=error))
        return receipts

    def receive(self, encoded: bytes | Path, calling_ae: str, called_ae: str) -> None:
        """Return once the object is durable. One that is unreadable is kept, and refused too."""
        if isinstance(spooled := encoded, Path):
            encoded = spooled.read_bytes()
            spooled.unlink()
        arrival = Arrival(encoded, calling_ae, self.clock())
        try:
            instance = self.read(encoded, calling_ae, called_ae)
        except NotForAnalysisError as error:
            # A failure status would make a PACS drop the rest of the study, or send it for ever.
            if not self._is_our_report(encoded):
                self._quarantine(arrival, error)
            return
        except UnreadableObjectError as error:
            self._quarantine(arrival, error)
            raise
        state = self.keep(arrival, instance)
        if state not in (None, *IN_USE):
            log.warning("conflicting resend", sender=calling_ae, object=arrival.fingerprint[:12])

    def read(self, source: bytes | Path, calling_ae: str, called_ae: str) -> Instance:
        route = partial(choose, self.config.routes, calling_ae=calling_ae, called_ae=called_ae)
        zone = self.config.time_zone
        return read_instance(
            source, self.profiles, calling_ae=calling_ae, site_zone=zone, route=route
        )

    def keep(self, arrival: Arrival, instance: Instance) -> ObjectState | None:
        """None for a resend."""
        quiet_seconds = self.config.dicom.quiet_seconds_for(arrival.calling_ae)
        due_at = arrival.received_at + timedelta(seconds=quiet_seconds)
        cohort = None
        if instance.frames:
            cohort = cohort_of(instance.specimen, self.config.time_zone, study=instance.dicom.study)
        return self.store.objects.keep(arrival, instance, due_at, cohort)

    def _is_our_report(self, encoded: bytes) -> bool:
        """A PACS that forwards everything returns each one, and that needs nobody's attention."""
        header = dcmread(BytesIO(encoded), stop_before_pixels=True)
        uid = str(header.get("SOPInstanceUID"))
        store = self.store
        kinds = (store.reports.has, store.supplements.has_attachment, store.withdrawals.has)
        return any(has(uid) for has in kinds)

    def _quarantine(self, arrival: Arrival, error: Exception) -> None:
        if self.store.objects.quarantine(arrival, str(error)):
            log.warning("quarantined", sender=arrival.calling_ae, object=arrival.fingerprint[:12])
