"""Writes reference/conformance.md from the code's tables: `python -m docs.conformance`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from pydicom.charset import python_encoding
from pydicom.uid import UID
from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID, PYNETDICOM_IMPLEMENTATION_VERSION
from pynetdicom.status import Status

from embryonode.config.dicom import ListenerSettings
from embryonode.config.sources import Source
from embryonode.delivery import archive
from embryonode.delivery.dicom import OTHER_CLASSES
from embryonode.delivery.settings import DicomSettings
from embryonode.imaging import pixels
from embryonode.imaging.dicom import elements as dicom_elements
from embryonode.imaging.dicom import file as dicom_file
from embryonode.imaging.dicom import layout as dicom_layout
from embryonode.intake import refusals
from embryonode.intake.listener import offer, storing
from embryonode.intake.listener.admission import Rejection
from embryonode.pulling import dimse, matching
from embryonode.report import codes
from embryonode.report.dicom.sr_classes import SR_CLASSES
from embryonode.transport.associations import PDU_BYTES
from embryonode.transport.commitment import PUSH_MODEL
from embryonode.transport.dimse import LITTLE_ENDIAN, VERIFICATION
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import client_context
from embryonode.web.storing import routes

PAGE = Path(__file__).parent / "reference/conformance.md"
_ANSWERS = {
    Status.SUCCESS: "It is on disk and indexed, or is nothing that the node analyses",
    refusals.OUT_OF_RESOURCES: "The disk is nearly full, or the index fails. Send it again later",
    refusals.CANNOT_UNDERSTAND: "It is unreadable, or over a limit. Error Comment says why",
    storing.FAULT: "The node has a fault",
}
_REJECTIONS = {
    Rejection.sender: "The calling AE title, or its address, is not allowed",
    Rejection.title: "The called AE title is not the node's",
    Rejection.limit: "Too many associations are open",
}


def _rows(rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def _yes(holds: bool) -> str:
    return "Yes" if holds else "No"


def _names(uids: Iterable[UID]) -> str:
    return ", ".join(each.name for each in uids)


def _sop_classes() -> str:
    offered = offer.offer(dicom_layout.TRANSFER_SYNTAXES, storage=True, commitment=False)
    used = [VERIFICATION, *SR_CLASSES.values(), *OTHER_CLASSES, PUSH_MODEL, dimse.FIND, dimse.MOVE]
    return _rows(
        (each.name, each, _yes(each in used), _yes(each in offered))
        for each in dict.fromkeys([*offered, *used])
    )


def _limits(listener: ListenerSettings) -> str:
    limits = {
        "Associations at once, `max_associations`": listener.max_associations,
        "Seconds of silence, `idle_seconds`": int(listener.idle_seconds),
        "Bytes in an object, `max_object_megabytes`": listener.max_object_megabytes << 20,
        "Bytes before Pixel Data": dicom_file.MAX_HEADER_BYTES,
        "Elements and items": dicom_elements.MAX_ELEMENTS,
        "Depth of sequences": dicom_elements.MAX_NESTING,
        "Frames": dicom_layout.MAX_FRAMES,
        "Pixels in a frame": pixels.MAX_PIXELS,
    }
    return _rows((what, f"{most:,}") for what, most in limits.items())


def page() -> str:
    listener, tls = ListenerSettings(), client_context(Certificates())
    return Template(Path(__file__).with_suffix(".template").read_text("utf-8")).substitute(
        sop_classes=_sop_classes(),
        ae_title=listener.ae_title,
        port=listener.port,
        class_uid=PYNETDICOM_IMPLEMENTATION_UID,
        version_name=PYNETDICOM_IMPLEMENTATION_VERSION,
        pdu=f"{PDU_BYTES:,}",
        syntaxes=_rows(
            (each.name, each, _yes(each in dicom_layout.UNCOMPRESSED))
            for each in dicom_layout.TRANSFER_SYNTAXES
        ),
        rejections=_rows((*each.value, _REJECTIONS[each]) for each in Rejection),
        answers=_rows((f"{status:04X}", meaning) for status, meaning in _ANSWERS.items()),
        limits=_limits(listener),
        sr_classes=_names(SR_CLASSES.values()),
        proposed_syntaxes=" and ".join(each.name for each in LITTLE_ENDIAN),
        timeout=DicomSettings.model_fields["timeout_seconds"].default,
        out_of_resources=f"{archive.OUT_OF_RESOURCES:02X}xx",
        passing=", ".join(f"{each:04X}" for each in archive.PASSING),
        not_authorised=f"{archive.NOT_AUTHORISED:04X}",
        unsupported=f"{archive.CLASS_NOT_SUPPORTED:04X}",
        commitment_minutes=DicomSettings.model_fields["commitment_minutes"].default,
        keys=_rows((level, ", ".join(keys)) for level, keys in matching.KEYS.items()),
        modalities=", ".join(Source.model_fields["modalities"].default),
        stow=" and ".join(f"`POST {each.path}`" for each in reversed(routes.router.routes)),
        stow_objects=f"{routes.MAX_OBJECTS:,}",
        tls=tls.minimum_version.name.removeprefix("TLSv").replace("_", "."),
        character_sets=", ".join(each for each in python_encoding if each),
        scheme=codes.DICOM_SCHEME,
        scheme_uid=codes.SCHEME_UID,
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
