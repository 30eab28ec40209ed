"""Objects that would cost without bound. The mutation run offers them too, under its memory cap."""

import tracemalloc
from contextlib import contextmanager

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread, uid
from pydicom.encaps import generate_frames

from benchmarks.faults.mutations import samples
from benchmarks.faults.oversized import OVERSIZED, compressed, length, nested, with_element
from embryonode.imaging.dicom.elements import MAX_NESTING, DamageError
from embryonode.imaging.dicom.file import read_file
from embryonode.imaging.dicom.frames import read_frame
from embryonode.intake.headers import read_instance
from embryonode.intake.refusals import UnreadableObjectError
from tests.intake.objects import BERLIN, PROFILES, image, picture, read, saved


@contextmanager
def within_64_megabytes():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reason", OVERSIZED)
def test_an_object_past_a_limit_is_refused_at_intake_and_at_decoding(reason, tmp_path):
    (path := tmp_path / "a.dcm").write_bytes(OVERSIZED[reason]())
    with pytest.raises(UnreadableObjectError, match=reason):
        read_instance(path, PROFILES, calling_ae="", site_zone=BERLIN)
    with pytest.raises(ValueError, match=reason):
        read_frame(path, 0)


def test_nesting_up_to_the_limit_and_a_long_header_are_read(tmp_path):
    long = with_element(b"\x41\x00\x10\x10OB\0\0" + length(1 << 20) + bytes(1 << 20))
    for number, content in enumerate((nested(MAX_NESTING), long)):
        (path := tmp_path / f"{number}.dcm").write_bytes(content)
        assert (read_frame(path, 0) == picture()).all()


def stream_in(syntax):
    if syntax == uid.JPEGBaseline8Bit:
        return cv2.imencode(".jpg", picture(), [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
    dataset = image()
    dataset.compress(syntax)
    return next(generate_frames(dataset.PixelData))


@pytest.mark.parametrize(
    ("syntax", "old", "new", "reason"),
    [
        (uid.JPEGBaseline8Bit, b"\x08\0\x30\0\x40", b"\x08\xff\0\xff\0", "not of the size"),
        (uid.JPEGBaseline8Bit, b"\xff\xd9", b"\xff\xda\0\2" * 999, "256 scans"),
        (uid.JPEGLSLossless, b"\x08\0\x30\0\x40", b"\x08\xff\0\xff\0", "not of the size"),
        (uid.JPEG2000Lossless, b"\0\0\0\x40\0\0\0\x30", b"\0\0\xff\0" * 2, "not of the size"),
        (uid.RLELossless, bytes(56), bytes(56) + b"\x81\0" * 10**6, "not of the size"),
        (uid.JPEGLSLossless, b"\xff\xd9", bytes(5 << 20), "far larger"),
    ],
    ids=["jpeg", "scans", "jpeg-ls", "jpeg-2000", "rle", "padding"],
)
def test_a_stream_that_belies_its_header_never_reaches_the_codec(
    syntax, old, new, reason, tmp_path
):
    (path := tmp_path / "a.dcm").write_bytes(
        compressed(syntax, stream_in(syntax).replace(old, new))
    )
    with within_64_megabytes(), pytest.raises(ValueError, match=reason):
        read_frame(path, 0)


def assert_agrees(ours, theirs):
    for element in theirs:
        if element.VR == "SQ" and not element.tag.is_private:
            for pair in zip(ours.sequences[element.tag], element.value, strict=True):
                assert_agrees(*pair)
        elif element.VR in ("PN", "LO", "SH", "UI", "CS", "DA", "US", "LT") and element.VM == 1:
            assert element.tag.is_private or ours.text(element.tag) == str(element.value).strip()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_headers_are_read_as_pydicom_reads_them_in_every_syntax_and_character_set():
    compared = []
    for path in samples():
        with path.open("rb") as file:
            try:
                ours = read_file(file).header
            except DamageError:
                continue
        assert_agrees(ours, dcmread(path, stop_before_pixels=True))
        compared.append(path.name)
    assert len(compared) > 150
    assert {"chrH31.dcm", "chrX2.dcm", "chrSQEncoding.dcm", "DICOMDIR-bigEnd"} < set(compared)


@given(
    name=st.text(st.characters(categories=["L"]), min_size=1, max_size=16),
    syntax=st.sampled_from([uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]),
)
def test_any_name_comes_back_as_written(name, syntax):
    dataset = image(SpecificCharacterSet="ISO_IR 192", PatientName=name)
    dataset.file_meta.TransferSyntaxUID = syntax
    assert read(dataset).patient.name == name


def test_compressed_pixels_that_are_cut_short_are_refused_at_intake(tmp_path):
    dataset = image()
    dataset.compress(uid.RLELossless)
    path = saved(dataset, tmp_path / "a.dcm")
    with pytest.raises(UnreadableObjectError, match="cut short"):
        read_instance(path.read_bytes()[:-30], PROFILES, calling_ae="", site_zone=BERLIN)
