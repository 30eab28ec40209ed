"""Small DICOM objects, as an incubator that follows the node's own conventions would send them."""

from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import Dataset, dcmread, uid

from embryonode.domain.embryo import Patient, Specimen
from embryonode.exports.writing.conversion import convert_entries
from embryonode.sdk import Facts
from embryonode.transport.dimse import store_files

LONG_AGO = datetime(2024, 3, 4, 12, tzinfo=UTC)


def _uid(*parts):
    return uid.generate_uid(entropy_srcs=[repr(parts)])


def image(embryo="E1", hours=44.0, *, inseminated_at=LONG_AGO, **attributes):
    """Equal arguments give equal bytes."""
    dataset = Dataset()
    dataset.SOPClassUID = uid.VLMicroscopicImageStorage
    dataset.SOPInstanceUID = _uid(embryo, hours)
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = _uid("study"), _uid("series", embryo)
    dataset.StudyDate, dataset.StudyTime, dataset.Modality = "20240304", "120000", "GM"
    dataset.PatientID, dataset.PatientName = "MRN-4711", "Testerson^Alma"
    dataset.Manufacturer, dataset.ManufacturerModelName = "embryonode", "embryonode convert"
    dataset.AcquisitionDateTime = f"{inseminated_at + timedelta(hours=hours):%Y%m%d%H%M%S%z}"
    specimen, name, insemination = Dataset(), Dataset(), Dataset()
    specimen.SpecimenIdentifier, specimen.SpecimenUID = embryo, _uid("specimen", embryo)
    dataset.SpecimenDescriptionSequence = [specimen]
    name.CodingSchemeDesignator, name.CodeValue = "99EMBRYONODE", "INSEMINATED-AT"
    insemination.ValueType, insemination.ConceptNameCodeSequence = "DATETIME", [name]
    insemination.DateTime = f"{inseminated_at:%Y%m%d%H%M%S%z}"
    dataset.AcquisitionContextSequence = [insemination]
    dataset.Rows = dataset.Columns = dataset.BitsAllocated = dataset.BitsStored = 8
    dataset.HighBit, dataset.SamplesPerPixel, dataset.PixelRepresentation = 7, 1, 0
    dataset.PhotometricInterpretation, dataset.PixelData = "MONOCHROME2", bytes(range(64))
    dataset.update(attributes)
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def entries(embryo, entered_at, patient_id="MRN-4711", **facts):
    """The laboratory's, for the embryo of that name."""
    specimen = Specimen(
        uid=_uid("specimen", embryo),
        identifier=embryo,
        patient=Patient(id=patient_id),
        facts=Facts(**facts),
    )
    with TemporaryDirectory() as folder:
        return dcmread(convert_entries(specimen, Path(folder), now=entered_at)[0])


def encoded(dataset):
    buffer = BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def acknowledged(port, files):
    """C-STORE to a node over one association, yielding each file once it is confirmed."""
    titles = {"called_ae": "EMBRYONODE", "calling_ae": "INCUBATOR"}
    for outcome in store_files(files, host="127.0.0.1", port=port, timeout_seconds=30, **titles):
        assert outcome.problem is None, outcome.problem
        yield outcome.path


def send(port, datasets):
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(datasets))]
        for file, dataset in zip(files, datasets, strict=True):
            file.write_bytes(encoded(dataset))
        assert list(acknowledged(port, files)) == files
