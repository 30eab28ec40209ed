"""The SR classes that a report is valid in. It uses nothing that the simplest of them lacks."""

from collections.abc import Iterator, Mapping

from pydicom import Dataset
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.uid import UID, Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage

SR_CLASSES = {
    "comprehensive-3d": Comprehensive3DSRStorage,
    "comprehensive": ComprehensiveSRStorage,
    "enhanced": EnhancedSRStorage,
}


def reports_in(dataset: Dataset) -> set[str]:
    """The UIDs of the reports that one of the node's objects is, or refers to."""
    own = {dataset.SOPInstanceUID} if dataset.SOPClassUID in SR_CLASSES.values() else set()
    return own | {each.ReferencedSOPInstanceUID for each in _references(dataset)}


def reclassify(dataset: Dataset, class_of: Mapping[str, str]) -> None:
    """Give each of those its class, in place."""
    if own := class_of.get(dataset.SOPInstanceUID):
        dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = UID(own)
    for each in _references(dataset):
        each.ReferencedSOPClassUID = class_of[each.ReferencedSOPInstanceUID]


def _references(dataset: Dataset) -> Iterator[Dataset]:
    if dataset.get("ReferencedSOPClassUID") in SR_CLASSES.values():
        yield dataset
    # Not `iterall`, which would decode the sender's values, and log those that do not conform.
    for tag in [element.tag for element in dataset.elements() if _may_refer(element)]:
        for item in dataset[tag].value:
            yield from _references(item)


def _may_refer(element: DataElement | RawDataElement) -> bool:
    """A sequence that is left unparsed is also sent on as it is, which spares most of a report."""
    if isinstance(element, RawDataElement) and element.VR == "SQ":
        return any(each.encode() in (element.value or b"") for each in SR_CLASSES.values())
    return element.VR == "SQ"
