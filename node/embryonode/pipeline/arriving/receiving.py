"""From every way in, into the store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import structlog

from embryonode.config import Config
from embryonode.domain.cohort import cohort_of
from embryonode.domain.instance import Instance
from embryonode.intake.headers import read_instance, read_uids
from embryonode.intake.profiles import Profiles
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.pipeline.clock import Clock
from embryonode.routing import choose
from embryonode.store.folder import Store
from embryonode.store.received.arrivals import Arrival, Parcel, Taken, ToKeep, ToQuarantine
from embryonode.store.tables import ObjectState
from embryonode.transport.spool import SpoolFolder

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
    """Any number of threads and processes may receive at once."""

    config: Config
    store: Store
    profiles: Profiles
    clock: Clock

    def receive(self, source: bytes | Path, calling_ae: str, called_ae: str) -> None:
        """Return once the object is durable. One that is unreadable is kept, and refused too."""
        [receipt] = self.receive_many([source], calling_ae, called_ae)
        if receipt.error:
            raise receipt.error

    def receive_many(
        self, sources: Sequence[bytes | Path], calling_ae: str, called_ae: str
    ) -> list[Receipt]:
        """Part 10 files, in one commit. A path lies in `store.files.incoming`, and is used up."""
        try:
            examined = [self._examine(each, calling_ae, called_ae) for each in sources]
            parcels = [parcel for _, parcel in examined if parcel]
            outcomes = iter(self.store.objects.take(parcels, self.floor_bytes))
        finally:
            for source in sources:
                if isinstance(source, Path):
                    source.unlink(missing_ok=True)
        return [
            _conclude(receipt, parcel, next(outcomes)) if parcel else receipt
            for receipt, parcel in examined
        ]

    @property
    def floor_bytes(self) -> int:
        return self.config.storage.min_free_megabytes << 20

    @property
    def spool_folder(self) -> SpoolFolder:
        """For large objects while they arrive."""
        files = self.store.files
        return SpoolFolder(files.incoming, partial(files.check_room, floor_bytes=self.floor_bytes))

    def read(self, source: bytes | Path, calling_ae: str, called_ae: str) -> Instance:
        route = partial(choose, self.config.routes, calling_ae=calling_ae, called_ae=called_ae)
        zone = self.config.time_zone
        return read_instance(
            source, self.profiles, calling_ae=calling_ae, site_zone=zone, route=route
        )

    def keep(self, arrival: Arrival, instance: Instance) -> ObjectState | None:
        """For an object that was read already. None for a resend."""
        parcel = self._to_keep(arrival, instance)
        taken = self.store.objects.take_one(parcel, self.floor_bytes)
        _log(arrival, taken)
        return taken.state

    def _examine(
        self, source: bytes | Path, calling_ae: str, called_ae: str
    ) -> tuple[Receipt, Parcel | None]:
        try:
            arrival = Arrival(source, calling_ae, self.clock())
            try:
                instance = self.read(source, calling_ae, called_ae)
            except UnreadableObjectError as error:
                return Receipt(*read_uids(source), error=error), ToQuarantine(arrival, str(error))
            except NotForAnalysisError as error:
                # A failure would make a PACS drop the rest of the study, or send it for ever.
                receipt = Receipt(*read_uids(source), ignored=str(error))
                is_ours = self._is_our_result(receipt.sop_instance_uid)
                return receipt, None if is_ours else ToQuarantine(arrival, str(error))
        except OSError as error:
            return Receipt(error=error), None
        dicom = instance.dicom
        receipt = Receipt(dicom.sop_class_uid, dicom.sop_instance_uid, dicom.study.uid)
        return receipt, self._to_keep(arrival, instance)

    def _to_keep(self, arrival: Arrival, instance: Instance) -> ToKeep:
        quiet = timedelta(seconds=self.config.dicom.quiet_seconds_for(arrival.calling_ae))
        cohort = None
        if instance.frames:
            cohort = cohort_of(instance.specimen, self.config.time_zone, study=instance.dicom.study)
        return ToKeep(arrival, instance, arrival.received_at + quiet, cohort)

    def _is_our_result(self, uid: str) -> bool:
        """A PACS that forwards everything returns each one, and that needs nobody's attention."""
        store = self.store
        kinds = (store.reports.has, store.supplements.has_attachment, store.withdrawals.has)
        return any(has(uid) for has in kinds)


def _conclude(receipt: Receipt, parcel: Parcel, outcome: Taken | OSError) -> Receipt:
    if isinstance(outcome, OSError):
        return replace(receipt, error=outcome, ignored=None)
    _log(parcel.arrival, outcome)
    return receipt


def _log(arrival: Arrival, taken: Taken) -> None:
    sender, name = arrival.calling_ae, arrival.fingerprint[:12]
    if taken.begins_burst:
        log.info("received", embryo=taken.embryo, sender=sender)
    if taken.state is ObjectState.QUARANTINED:
        log.warning("quarantined", sender=sender, object=name)
    elif taken.state in (ObjectState.CONFLICTING, ObjectState.DISPUTED):
        log.warning("conflicting resend", embryo=taken.embryo, sender=sender, object=name)
