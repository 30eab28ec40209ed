"""A picture as a Secondary Capture and a PDF as an Encapsulated PDF, in their report's study."""

from io import BytesIO

import PIL.Image
from highdicom.sr import CodedConcept
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import (
    UID,
    Comprehensive3DSRStorage,
    EncapsulatedPDFStorage,
    ExplicitVRLittleEndian,
    SecondaryCaptureImageStorage,
)

from embryonode.domain import signature_wording
from embryonode.domain.attachments import Attachment, Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Report
from embryonode.report import codes
from embryonode.report.attachments import attachments_of, explanation_name
from embryonode.report.dicom.header import part_10, series_description
from embryonode.report.versions import result_codes, study_of, subject_of

PICTURE_SERIES_NUMBER = 9002
PDF_SERIES_NUMBER = 9003
COHORT_PDF_SERIES_NUMBER = 9004


def sop_class_of(attachment: Attachment) -> UID:
    return SecondaryCaptureImageStorage if attachment.is_picture else EncapsulatedPDFStorage


def series_of(report: Document, attachment: Attachment) -> str:
    """In one study, all versions' pictures share a series, and all their PDFs another."""
    subject, study = subject_of(report), study_of(report)
    return derived_uid("series", subject.uid, study.uid, attachment.media_type)


def encode_attachment(report: Document, rendered: Rendered) -> bytes:
    """A Part 10 file. The same rendering always gives the same bytes."""
    attachment = rendered.attachment
    dataset = _picture(report, rendered) if attachment.is_picture else _pdf(report, rendered)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID, dataset.SOPInstanceUID = sop_class_of(attachment), attachment.uid
    dataset.StudyInstanceUID = study_of(report).uid
    dataset.SeriesInstanceUID = series_of(report, attachment)
    # For pictures too: a node takes a Secondary Capture of modality OT or GM for an embryo.
    dataset.Modality = "DOC"
    dataset.ConversionType = "WSD"
    dataset.SourceInstanceSequence = [_reference(Comprehensive3DSRStorage, report.uid)]
    return part_10(dataset, report)


def _picture(report: Document, rendered: Rendered) -> Dataset:
    attachment, dataset = rendered.attachment, Dataset()
    dataset.SeriesNumber = PICTURE_SERIES_NUMBER
    dataset.SeriesDescription = series_description(report, "embryo pictures")
    # Version 3 has 301 and 302, and then its explanations in the order of its findings.
    names = [each.name for each in attachments_of(report)]
    names += [explanation_name(code) for code in result_codes(report)]
    dataset.InstanceNumber = 100 * report.version + names.index(attachment.name) + 1
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.DerivationDescription = attachment.title
    dataset.ImageComments = " ".join(signature_wording.notices(report))
    dataset.PatientOrientation = dataset.Laterality = None
    planes = [plane for stack in attachment.stacks for plane in stack.planes]
    if sources := [
        _reference(plane.source.sop_class_uid, plane.source.sop_instance_uid, plane.frame)
        for plane in planes
        if plane.source
    ]:
        dataset.SourceImageSequence = sources
    with PIL.Image.open(BytesIO(rendered.content), formats=("PNG",)) as picture:
        dataset.Columns, dataset.Rows = picture.size
        dataset.PixelData = picture.convert("RGB").tobytes()
    dataset.PhotometricInterpretation, dataset.SamplesPerPixel = "RGB", 3
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PixelRepresentation = dataset.PlanarConfiguration = 0
    return dataset


def _pdf(report: Document, rendered: Rendered) -> Dataset:
    dataset, title = Dataset(), rendered.attachment.title
    is_summary = isinstance(report, Summary)
    dataset.SeriesNumber = COHORT_PDF_SERIES_NUMBER if is_summary else PDF_SERIES_NUMBER
    dataset.SeriesDescription = dataset.DocumentTitle = series_description(report, f"{title} PDF")
    dataset.InstanceNumber = report.version
    dataset.AcquisitionDateTime = None
    dataset.BurnedInAnnotation = "YES" if report.patient else "NO"
    dataset.VerificationFlag = (
        "VERIFIED" if isinstance(report, Report) and report.review else "UNVERIFIED"
    )
    kind = codes.COHORT if is_summary else codes.ASSESSMENT
    dataset.ConceptNameCodeSequence = [CodedConcept(kind.code, codes.DICOM_SCHEME, kind.meaning)]
    dataset.MIMETypeOfEncapsulatedDocument = rendered.attachment.media_type
    dataset.EncapsulatedDocument = rendered.content
    dataset.EncapsulatedDocumentLength = len(rendered.content)
    return dataset


def _reference(sop_class_uid: str, uid: str, frame: int | None = None) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class_uid, uid
    if frame is not None:
        item.ReferencedFrameNumber = frame + 1
    return item
