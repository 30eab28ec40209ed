"""Reads what a DICOM object says about its embryo, without touching its pixels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydicom.uid import UID

from embryonode.domain.embryo import DicomReference, InseminationMethod, Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.instance import Evidence, Instance
from embryonode.errors import EmbryonodeError
from embryonode.imaging.dicom.elements import DamageError
from embryonode.imaging.dicom.file import DicomFile, read_file
from embryonode.imaging.dicom.layout import H264, read_layout
from embryonode.intake import entries, frames
from embryonode.intake.identity import (
    UID_PATTERN,
    embryo_key,
    legible,
    read_patient,
    read_reference,
    required_uid,
)
from embryonode.intake.profiles import Profile, Profiles
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.intake.sources import Header

MANUFACTURER = "embryonode"
CONVERTER = "embryonode convert"
"""The model name of converted images: the only objects of our own making that are analysed."""
UNKNOWN = "UNKNOWN"
"""What fills a required label that nobody knows. It is no evidence of anything."""
PIXEL_SIZES_UM = (0.02, 10.0)
"""Outside these it is a screen's pitch or a placeholder, and no microscope's."""

_METHODS: dict[str, InseminationMethod] = {"icsi": "icsi", "ivf": "ivf"}


def read_instance(
    source: bytes | Path,
    profiles: Profiles,
    *,
    calling_ae: str,
    site_zone: tzinfo,
    route: Callable[[Header], str | None] = lambda _: None,
) -> Instance:
    """Read a Part 10 file. Raises `UnreadableObjectError` or `NotForAnalysisError`."""
    with _reading(source) as file:
        dicom = read_file(file)
        header = Header(dicom.header)
        if entries.is_entry(header):
            return entries.read_entry(header, site_zone)
        profile = _select_profile(header, dicom, profiles, calling_ae)
        count = read_layout(dicom).count
        instance = _describe(header, profile, route(header), count, site_zone)
        if doubt := _doubt(header, profile, instance, is_video=dicom.syntax in H264):
            return instance.model_copy(update={"doubt": doubt})
        return instance


def read_uids(source: bytes | Path) -> tuple[str, str, str]:
    """The SOP class, the SOP instance and the study. Each is empty where it cannot be read."""
    try:
        with _reading(source) as file:
            header = Header(read_file(file).header)
            stated = map(header.text, ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID"))
            sop_class, instance, study = (it if UID_PATTERN.fullmatch(it) else "" for it in stated)
            return sop_class, instance, study
    except UnreadableObjectError:
        return "", "", ""


@contextmanager
def _reading(source: bytes | Path) -> Iterator[BinaryIO]:
    with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        try:
            yield file
        except (EmbryonodeError, OSError):
            raise
        except DamageError as error:
            reason = str(error)
            raise UnreadableObjectError(f"{reason[0].upper()}{reason[1:]}.") from error
        except Exception as error:  # Converting a value raises a dozen kinds, which may quote it.
            message = f"Its header is damaged ({type(error).__name__})."
            raise UnreadableObjectError(message) from error


def _select_profile(
    header: Header, dicom: DicomFile, profiles: Profiles, calling_ae: str
) -> Profile:
    sop_class = UID((header.text("SOPClassUID") or dicom.media_class)[:64])
    if not sop_class:
        raise UnreadableObjectError("It has no SOP Class UID.")
    ours = header.text("Manufacturer").casefold() == MANUFACTURER
    if ours and header.text("ManufacturerModelName") != CONVERTER:
        raise NotForAnalysisError("It is one of this node's own results.")
    if "Image Storage" not in sop_class.name and not header.text("Rows"):
        raise NotForAnalysisError(f"It is not an image, but {sop_class.name}.")
    required_uid(header, "SOPClassUID")
    if profile := profiles.select(header, calling_ae):
        return profile
    modality = header.text("Modality")[:16] or "none"
    raise NotForAnalysisError(f"No profile matches {sop_class.name} of modality {modality}.")


def _describe(
    header: Header, profile: Profile, route: str | None, count: int, site_zone: tzinfo
) -> Instance:
    read = profile.read
    dicom = read_reference(header)
    stated_uid = header.text(*read.specimen_uid)
    stated = Specimen(
        uid=stated_uid if UID_PATTERN.fullmatch(stated_uid) else "",
        identifier=_label(header, read.embryo_id),
        patient=read_patient(header),
        cycle=_label(header, read.cycle),
        container=_label(header, read.container),
        well=_label(header, read.well),
        inseminated_at=frames.read_moment(header, read.inseminated_at, site_zone),
        method=_METHODS.get(header.text(*read.method).lower()),
        simulated=header.text(*read.simulated).upper() not in ("", "NO", "N", "FALSE", "0"),
    )
    indexed = count == 1 and header.first(*profile.series_joined_by) is not None
    evidence, scope = _evidence(stated, dicom, indexed=indexed)
    key = embryo_key(evidence, *scope)
    uid = stated.uid or derived_uid("specimen", key)
    identifier = stated.identifier or _stand_in_name(stated, header, evidence, key)
    pixel_size = header.number(*read.pixel_size_um, units=frames.MICROMETRES) or 0
    return Instance(
        embryo_key=key,
        evidence=evidence,
        profile=profile.name,
        route=route,
        specimen=stated.model_copy(update={"uid": uid, "identifier": identifier}),
        dicom=dicom,
        frames=frames.read_frames(header, read, count, site_zone),
        series_number=frames.read_index(header, "SeriesNumber"),
        instance_number=frames.read_index(header, "InstanceNumber"),
        pixel_size_um=pixel_size if PIXEL_SIZES_UM[0] <= pixel_size <= PIXEL_SIZES_UM[1] else None,
    )


def _label(header: Header, sources: tuple[str, ...]) -> str:
    text = header.text(*sources)
    return "" if text.upper() == UNKNOWN else text


def _evidence(
    specimen: Specimen, dicom: DicomReference, *, indexed: bool
) -> tuple[Evidence, tuple[str, ...]]:
    """What names the embryo, with everything that is needed to make that name unique."""
    if specimen.uid:
        # Without the patient, so that one UID under two patients meets itself and is held.
        return "specimen-uid", (specimen.uid,)
    if specimen.identifier or specimen.well:
        # "Embryo 1" comes again in the next cycle, and "well 1" in the next dish. The standard
        # makes a label unique within its study alone (PS3.3 table C.7.6.22-2).
        label = (specimen.container, specimen.well, specimen.identifier)
        legible("".join((*label, specimen.cycle)), "embryo's label")
        cycle = specimen.cycle or str(specimen.inseminated_at or "")
        if not (specimen.identifier or specimen.container):
            return "label", (dicom.study.uid, dicom.series_uid, *label)
        if specimen.patient and cycle:
            return "label", (specimen.patient.issuer, specimen.patient.id, cycle, *label)
        return "label", (dicom.study.uid, *label)
    if indexed:
        return "series", (dicom.study.uid, dicom.series_uid, specimen.container)
    return "object", (dicom.sop_instance_uid,)


def _stand_in_name(specimen: Specimen, header: Header, evidence: Evidence, key: str) -> str:
    """A name by which a person can find an unnamed embryo's images in the PACS."""
    series, image = header.text("SeriesNumber"), header.text("InstanceNumber")
    if specimen.well:
        return f"well {specimen.well}"
    if series and evidence == "series":
        return f"series {series}"
    if series and image and evidence == "object":
        return f"series {series} image {image}"
    return f"unnamed {key[:8]}"


def _doubt(header: Header, profile: Profile, instance: Instance, *, is_video: bool) -> str | None:
    if header.count_items("SpecimenDescriptionSequence") > 1:
        return "An image shows several specimens. Send one image for each embryo."
    for sources in (profile.read.embryo_id, profile.read.well):
        if header.descriptions_disagree(*sources):
            return "An image's descriptions name different embryos or wells. Say which it shows."
    count = len(instance.frames)
    is_unnamed = count > 1 and instance.evidence == "object"
    if is_unnamed and not (is_video or frames.frames_form_a_sequence(header, count)):
        return (
            f"An object has {count} frames, and nothing says that they show one embryo. "
            "Send them as separate images, or name the specimen."
        )
    return None
