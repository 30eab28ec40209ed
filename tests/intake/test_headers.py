from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from embryonode.domain.instance import Instance
from embryonode.errors import EmbryonodeError
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from tests.intake.objects import (
    BERLIN,
    PROFILES,
    context,
    encoded,
    image,
    picture,
    read,
    specimen,
    stored,
    without,
)

SC = uid.SecondaryCaptureImageStorage
FULL = image(
    SOPInstanceUID="1.2.3.4.5",
    SpecificCharacterSet="ISO_IR 100",
    PatientName="Müller^Zoë",
    PatientBirthDate="19900131",
    SpecimenDescriptionSequence=specimen("E3", "1.2.9", well="7"),
    ContainerIdentifier="D1",
    AcquisitionContextSequence=context(hours=44, offset=-0.015, unit="mm", cycle="C2"),
    PixelSpacing=[0.0005, 0.0005],
)


def read_bytes(content):
    return read_instance(content, PROFILES, calling_ae="PACS", site_zone=BERLIN)


def video(**attributes):
    return image(uid.VideoMicroscopicImageStorage, np.stack([picture()] * 3), **attributes)


def test_a_header_gives_the_patient_the_embryo_and_the_place():
    instance = read(FULL)
    embryo, [frame] = instance.specimen, instance.frames
    assert (instance.patient.name, instance.patient.birth_date) == ("Müller^Zoë", date(1990, 1, 31))
    assert (embryo.uid, embryo.identifier, embryo.cycle) == ("1.2.9", "E3", "C2")
    assert (embryo.container, embryo.well) == ("D1", "7")
    assert (frame.hours_post_insemination, frame.focal_offset_um) == (44, -15)
    assert instance.pixel_size_um == 0.5
    assert Instance.model_validate_json(instance.model_dump_json()) == instance


def test_iso_2022_names_are_decoded():
    name = "Yamada^Hanako=山田^花子"
    dataset = image(SpecificCharacterSet=["", "ISO 2022 IR 87"], PatientName=name)
    assert read(dataset).patient.name == name


@pytest.mark.parametrize(
    ("attributes", "utc_hour"),
    [
        ({"AcquisitionDateTime": "20260301100000+0500", "TimezoneOffsetFromUTC": "+0200"}, 5),
        ({"AcquisitionDateTime": "20260301100000", "TimezoneOffsetFromUTC": "+0200"}, 8),
        ({"AcquisitionDate": "20260301", "AcquisitionTime": "1000"}, 9),
        ({"ContentDate": "20260301", "ContentTime": "100000.00"}, 9),
    ],
)
def test_a_time_is_in_its_own_zone_then_the_objects_then_the_sites(attributes, utc_hour):
    [frame] = read(image(**attributes)).frames
    assert frame.acquired_at == datetime(2026, 3, 1, utc_hour, tzinfo=UTC)


@pytest.mark.parametrize(
    "dataset",
    [
        image(AcquisitionDateTime="20260301"),
        image(AcquisitionDateTime="20260231100000"),
        image(AcquisitionDateTime="20261025023000"),  # Berlin has this time twice.
        image(StudyDate="20260301", StudyTime="100000"),
        image(SC, ContentDate="20260301", ContentTime="100000"),
    ],
)
def test_a_time_that_is_not_stated_in_full_is_unknown(dataset):
    assert read(dataset).frames[0].acquired_at is None


@pytest.mark.parametrize(
    "attributes",
    [
        {"ImagerPixelSpacing": [0.005, 0.005]},
        {"PixelSpacing": [1, 1]},
        {"PixelSpacing": [0.2646, 0.2646]},
        {"PixelSpacing": [0.0005, 0.001]},
    ],
)
def test_a_sensors_a_screens_or_an_oblong_pixel_size_is_unknown(attributes):
    assert read(image(**attributes)).pixel_size_um is None


@pytest.mark.parametrize(
    ("timing", "hours"),
    [
        ({"FrameTime": 40}, [None] * 3),
        ({"FrameTimeVector": [0, 1000, 1000]}, [None] * 3),
        ({"FrameTime": 900_000}, [20, 20.25, 20.5]),
        ({"FrameTimeVector": [0, 900_000, 3_600_000]}, [20, 20.25, 21.25]),
    ],
)
def test_a_playback_rate_is_never_capture_time(timing, hours):
    record = assemble([stored(video(AcquisitionContextSequence=context(hours=20), **timing))])
    assert [stack.hours_post_insemination for stack in record.stacks] == hours
    assert [stack.central_plane.frame for stack in record.stacks] == [0, 1, 2]


def test_frames_with_slice_locations_are_one_focal_stack():
    [stack] = assemble([stored(video(SliceLocationVector=[0.015, 0, -0.015]))]).stacks
    assert [(plane.frame, plane.focal_offset_um) for plane in stack.planes] == [
        (2, -15),
        (1, 0),
        (0, 15),
    ]


@pytest.mark.parametrize(
    ("dataset", "reason"),
    [
        (image(SC, Manufacturer="embryonode", ManufacturerModelName="embryonode"), "own results"),
        (without(image(uid.Comprehensive3DSRStorage), "Rows", "PixelData"), "not an image"),
        (image(uid.CTImageStorage), "No profile matches CT"),
        (image(SC, Modality="US"), "modality US"),
    ],
)
def test_results_and_other_kinds_of_object_are_not_for_analysis(dataset, reason):
    with pytest.raises(NotForAnalysisError, match=reason):
        read(dataset)


def deflated():
    dataset = image()
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return dataset


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a DICOM file"),
        (encoded(image())[:-100], "cut short"),
        (encoded(without(image(), "PixelData")), "no pixel data"),
        (encoded(without(image(), "StudyInstanceUID")), "StudyInstanceUID"),
        (encoded(FULL).replace(b"1.2.3.4.5", b"a/b/c/d/e"), "SOPInstanceUID"),
        (encoded(image(Rows=60_000, Columns=60_000)), "too large"),
        (encoded(image(NumberOfFrames=10**9)), "frames"),
        (encoded(deflated()), "no decoder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_object_is_refused_with_its_reason(content, reason):
    with pytest.raises(UnreadableObjectError, match=reason):
        read_bytes(content)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(128, 1100), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_header_is_read_or_refused_without_naming_the_patient(damage):
    content = bytearray(encoded(FULL))
    for position, value in damage:
        content[position] = value
    outcome = ""
    try:
        instance = read_bytes(bytes(content))
        assert Instance.model_validate_json(instance.model_dump_json()) == instance
    except (UnreadableObjectError, NotForAnalysisError) as error:
        outcome = str(error)
    assert "P-1" not in outcome
    assert "Müller" not in outcome


def test_a_sites_profile_comes_first_for_its_own_sender(tmp_path):
    (tmp_path / "scope.toml").write_text(
        'calling_ae = ["SCOPE"]\n'
        '[read]\nembryo_id = ["SeriesDescription"]\ncycle = ["AccessionNumber"]\n'
        'hours_post_insemination = ["(0011,1001)"]\n'
    )
    dataset = image(SeriesDescription="E4", AccessionNumber="C9")
    dataset.private_block(0x0011, "SCOPE", create=True).add_new(0x01, "UN", b"68.5")
    instance = read(dataset, load_profiles(tmp_path), "SCOPE")
    assert (instance.specimen.identifier, instance.specimen.cycle) == ("E4", "C9")
    assert instance.frames[0].hours_post_insemination == 68.5
    assert read(dataset, load_profiles(tmp_path), "PACS").profile == "generic-vl"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[read]\nwell = ["WelNumber"]', "WelNumber"),
        ('[read]\nwel = ["SeriesNumber"]', r"read\.wel"),
        ("[read", "not TOML"),
    ],
)
def test_a_mistake_in_a_profile_is_named(text, fault, tmp_path):
    (tmp_path / "scope.toml").write_text(text)
    with pytest.raises(EmbryonodeError, match=rf"scope\.toml.*{fault}"):
        load_profiles(tmp_path)
