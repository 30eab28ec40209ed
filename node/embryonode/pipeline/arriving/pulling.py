"""From an archive into the store, which alone says what has arrived."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from embryonode.config.sources import SourceSettings
from embryonode.errors import EmbryonodeError
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pulling.dicomweb import DicomwebArchive
from embryonode.pulling.dimse import DimseArchive
from embryonode.pulling.matching import Series, instances_of, plain
from embryonode.pulling.sources import open_source
from embryonode.store.folder import node_is_running
from embryonode.store.people.audit import Action, Actor, AuditTrail
from embryonode.store.received.pulled import embryos_holding
from embryonode.transport.dicomweb import DicomwebError
from embryonode.transport.multipart import MalformedMultipartError
from embryonode.transport.spool import TooLargeError


@dataclass(frozen=True)
class Pulled:
    series: Series
    listed: int
    known: int
    """Those that the node had before."""
    missing: int
    problem: str | None


@dataclass(frozen=True)
class Pulling:
    receiving: Receiving
    source: SourceSettings

    def pull(self, wanted: Sequence[Series], by: Actor) -> Iterator[Pulled]:
        """A series that fails does not stop the others, unless the archive itself fails."""
        config, store = self.receiving.config, self.receiving.store
        archive = open_source(self.source, config.dicom.ae_title)
        if isinstance(archive, DimseArchive) and not node_is_running(store.place):
            raise EmbryonodeError(
                f"{self.source.name} sends the images to the node's DICOM port, and the node is "
                "not running. Start `embryonode serve`, and pull again."
            )
        trail, origin = AuditTrail(store.index), f"from {self.source.name}"
        trail.add(by.did(Action.PULLED, detail=f"asked for {len(wanted)} series {origin}"))
        for series in wanted:
            listed = instances_of(archive, series)
            before, problem = embryos_holding(store, listed), None
            try:
                if len(before) < len(listed) or not listed:
                    problem = self._fetch(archive, series)
            except (DicomwebError, MalformedMultipartError, TooLargeError) as error:
                problem = str(error)
            finally:
                after = embryos_holding(store, listed)
                for embryo in sorted({after[uid] for uid in after if uid not in before}):
                    trail.add(by.did(Action.PULLED, embryo=embryo, detail=origin))
            yield Pulled(series, len(listed), len(before), len(listed) - len(after), problem)

    def _fetch(self, archive: DimseArchive | DicomwebArchive, series: Series) -> str | None:
        if isinstance(archive, DimseArchive):
            return archive.fetch(series)
        dicom, folder = self.receiving.config.dicom, self.receiving.spool_folder
        titles, problem = (self.source.name.upper(), dicom.ae_title), None
        for batch in archive.retrieve(series, folder, dicom.max_object_megabytes << 20):
            checked = [(each, self._stray(each, series, titles)) for each in batch]
            problem = problem or next((stray for _, stray in checked if stray), None)
            wanted = [each for each, stray in checked if not stray]
            for each in self.receiving.receive_many(wanted, *titles):
                if isinstance(each.error, OSError):
                    raise EmbryonodeError(f"The node cannot store them: {each.error.strerror}.")
                problem = problem or (str(each.error) if each.error else each.ignored)
        return problem

    def _stray(self, source: bytes | Path, series: Series, titles: tuple[str, str]) -> str | None:
        try:
            instance = self.receiving.read(source, *titles)
        except (UnreadableObjectError, NotForAnalysisError):
            return None  # It is set aside, like any other such object.
        dicom, patient = instance.dicom, instance.specimen.patient
        if patient and plain(patient.id) != series.study["PatientID"]:
            return "The archive sent an object that names another patient. It was not kept."
        if (dicom.study.uid, dicom.series_uid) != (series.study["StudyInstanceUID"], series.uid):
            return "The archive sent an object of another series. It was not kept."
        return None
