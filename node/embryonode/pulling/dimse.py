"""C-FIND and C-MOVE in the Study Root model (PS3.4 annex C), one level at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID
from pynetdicom.association import Association
from pynetdicom.status import STATUS_PENDING, code_to_category

from embryonode.config.sources import DicomSource
from embryonode.errors import EmbryonodeError
from embryonode.pulling.matching import Match, Series
from embryonode.transport.calling import AssociationError
from embryonode.transport.dimse import accepted_by, associated, refusal_in

FIND = UID("1.2.840.10008.5.1.4.1.2.2.1")
MOVE = UID("1.2.840.10008.5.1.4.1.2.2.2")
_UNKNOWN_DESTINATION = 0xA801


@dataclass(frozen=True)
class DimseArchive:
    settings: DicomSource
    node_ae: str

    def check(self) -> str:
        with self._associated(FIND, MOVE):
            pass
        list(self.find("STUDY", {"StudyInstanceUID": "2.25.0"}, 0))  # The nil UUID is nobody's.
        return (
            f"{self.settings.ae_title} answers C-FIND and offers C-MOVE. Only a pull shows "
            f"whether it can reach {self.node_ae}."
        )

    def find(self, level: str, keys: Match, limit: int) -> Iterator[Match]:
        found, peer = list[Match](), self.settings.ae_title
        with self._associated(FIND) as association:
            for status, match in association.send_c_find(_identifier(level, keys), FIND):
                if self._is_pending(status, "search"):
                    found.append({key: str((match or Dataset()).get(key) or "") for key in keys})
                elif why := refusal_in(status):
                    raise EmbryonodeError(f"{peer} refused the search with {why}.")
                if len(found) > limit:
                    association.abort()
                    break
        return iter(found)

    def fetch(self, series: Series) -> str | None:
        peer, node = self.settings.ae_title, self.node_ae
        with self._associated(MOVE) as association:
            answers = association.send_c_move(_identifier("SERIES", series.keys), node, MOVE)
            [final] = [status for status, _ in answers if not self._is_pending(status, "move")]
        if final.Status == _UNKNOWN_DESTINATION:
            raise EmbryonodeError(
                f"{peer} does not know {node} as a move destination. Enter that AE title there, "
                "with the node's host and DICOM port."
            )
        if why := refusal_in(final):
            return (
                f"{peer} ended the move with {why}. Check that it has {node} as a move "
                "destination with the node's host and port, and is an allowed sender."
            )
        if failed := final.get("NumberOfFailedSuboperations"):
            return f"{peer} could not send {failed}. Its log, or the node's, says why."
        return None

    def _is_pending(self, status: Dataset, what: str) -> bool:
        if "Status" not in status:
            raise AssociationError(
                f"{self.settings.ae_title} stopped answering during a {what}. Check that it lets "
                f"{self.node_ae} {what} and, if it is slow, raise `timeout_seconds`."
            )
        return code_to_category(status.Status) == STATUS_PENDING

    @contextmanager
    def _associated(self, *models: UID) -> Iterator[Association]:
        peer = self.settings
        with associated(peer, self.node_ae, models, peer.timeout_seconds) as association:
            if lacking := [each.name for each in models if each not in accepted_by(association)]:
                raise EmbryonodeError(f"{peer.ae_title} does not offer the {lacking[0]}.")
            yield association


def _identifier(level: str, keys: Match) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = level
    if not all(value.isascii() for value in keys.values()):  # An old PACS may refuse UTF-8.
        identifier.SpecificCharacterSet = "ISO_IR 192"
    for key, value in keys.items():
        identifier.add(DataElement(key, dictionary_VR(key), value, validation_mode=config.IGNORE))
    return identifier
