import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.refusals import HeldError
from tests.intake.objects import context, image, picture, read, specimen, stored

NAMED = {"SpecimenDescriptionSequence": specimen("E1", "1.2.9")}
LABELLED = {"SpecimenDescriptionSequence": specimen("1")}
IN_WELL = {"SpecimenDescriptionSequence": specimen(well="1")}
NEXT_SERIES = {"SeriesInstanceUID": "1.2.3.5"}
NEXT_STUDY = {"StudyInstanceUID": "1.2.4", "SeriesInstanceUID": "1.2.4.1"}


def at(**place):
    return {"AcquisitionContextSequence": context(**place)}


def record_of(*attributes):
    objects = [stored(image(**each)) for each in attributes]
    assert len({each.instance.embryo_key for each in objects}) == 1
    return assemble(objects)


def shape(record):
    return [
        (stack.hours_post_insemination, [plane.focal_offset_um for plane in stack.planes])
        for stack in record.stacks
    ]


@pytest.mark.parametrize(
    "sop_class", [uid.VLMicroscopicImageStorage, uid.SecondaryCaptureImageStorage]
)
def test_six_photographs_in_one_series_are_six_embryos(sop_class):
    photographs = [
        read(
            image(
                sop_class,
                SeriesNumber=1,
                InstanceNumber=number,
                AcquisitionNumber=number,
                AcquisitionDateTime=f"20260306090{number}00",
                ContainerIdentifier="DISH-1",
                SliceLocation=0,
                **at(hours=116 + number / 10),
            )
        )
        for number in range(6)
    ]
    assert len({each.embryo_key for each in photographs}) == 6
    assert len({each.specimen.uid for each in photographs}) == 6
    assert photographs[2].specimen.identifier == "series 1 image 2"


@pytest.mark.parametrize(
    ("one", "other", "joined"),
    [
        (NAMED, NAMED | NEXT_STUDY, True),
        (NAMED, {"SpecimenDescriptionSequence": specimen("E1", "1.2.10")}, False),
        (LABELLED, LABELLED | NEXT_SERIES, True),
        (LABELLED, LABELLED | NEXT_STUDY, False),
        (LABELLED | at(cycle="A"), LABELLED | at(cycle="A") | NEXT_STUDY, True),
        (LABELLED | at(cycle="A"), LABELLED | at(cycle="B") | NEXT_STUDY, False),
        (
            LABELLED | at(cycle="A"),
            LABELLED | at(cycle="A") | NEXT_STUDY | {"PatientID": "Q"},
            False,
        ),
        (
            LABELLED | at(inseminated="202603011200"),
            LABELLED | at(inseminated="202603011100+0000") | NEXT_STUDY,
            True,
        ),
        (LABELLED | {"ContainerIdentifier": "A"}, LABELLED | {"ContainerIdentifier": "B"}, False),
        (IN_WELL, IN_WELL, True),
        (IN_WELL, IN_WELL | NEXT_SERIES, False),
        (
            IN_WELL | {"ContainerIdentifier": "A"},
            IN_WELL | {"ContainerIdentifier": "A"} | NEXT_SERIES,
            True,
        ),
        ({"SpecimenDescriptionSequence": specimen("Unknown")},) * 2 + (False,),
        ({"TemporalPositionIdentifier": 1}, {"TemporalPositionIdentifier": 2}, True),
        (at(offset=0), at(offset=15), True),
        (at(offset=0), at(offset=15) | NEXT_SERIES, False),
    ],
)
def test_images_are_joined_on_positive_evidence_only(one, other, joined):
    first, second = read(image(**one)), read(image(**other))
    assert (first.embryo_key == second.embryo_key) == joined
    assert (first.specimen.uid == second.specimen.uid) == joined


def test_daily_stills_are_timed_across_a_clock_change_and_a_change_of_dish():
    record = record_of(
        NAMED | NEXT_STUDY | {"AcquisitionDateTime": "202603301200", "ContainerIdentifier": "B"},
        NAMED
        | at(inseminated="202603271200")
        | {"AcquisitionDateTime": "202603281200", "ContainerIdentifier": "A"},
    )
    assert shape(record) == [(24, [None]), (71, [None])]
    assert record.specimen.container == "B"


def test_stills_without_times_follow_their_studies_and_get_no_hours():
    record = record_of(
        NAMED | {"StudyDate": "20260305"}, NAMED | NEXT_STUDY | {"StudyDate": "20260303"}
    )
    assert [stack.central_plane.dicom.study.date for stack in record.stacks] == [
        "20260303",
        "20260305",
    ]
    assert shape(record) == [(None, [None])] * 2


def test_planes_taken_seconds_apart_are_one_stack():
    times = {"120000": -15, "120002": 0, "120004": 15, "121000": -15, "121002": 0}
    record = record_of(
        *(NAMED | at(offset=z) | {"AcquisitionDateTime": f"20260301{t}"} for t, z in times.items())
    )
    assert shape(record) == [(None, [-15, 0, 15]), (None, [-15, 0])]


RECORDING = [
    stored(image(TemporalPositionIdentifier=run, **at(offset=offset, hours=hours)))
    for run, hours in ((2, 20), (10, 22), (11, 22.25))
    for offset in (-15, 0, 15)
]


@given(st.permutations(RECORDING))
def test_the_order_of_arrival_makes_no_difference(arrived):
    assert assemble(arrived) == assemble(RECORDING)
    assert shape(assemble(arrived)) == [(hours, [-15, 0, 15]) for hours in (20, 22, 22.25)]


def test_a_name_in_capitals_and_a_missing_birth_date_are_no_conflict():
    patient = record_of(
        NAMED | at(hours=1) | {"PatientName": "Doe^Jane"},
        NAMED | at(hours=2) | {"PatientName": "DOE^JANE^^", "PatientBirthDate": "19900131"},
    ).specimen.patient
    assert patient.birth_date.year == 1990


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ({}, {"PatientID": "P-2"}, "patient IDs"),
        ({}, {"PatientID": ""}, "others do not"),
        ({"IssuerOfPatientID": "A"}, {"IssuerOfPatientID": "B"}, "issuers"),
        ({"PatientName": "Doe^Jane"}, {"PatientName": "Roe^Jane"}, "patient names"),
        ({"PatientBirthDate": "19900131"}, {"PatientBirthDate": "19900113"}, "birth dates"),
        ({}, {"SpecimenDescriptionSequence": specimen("E2", "1.2.9")}, "embryo names"),
        (at(cycle="A"), at(cycle="B"), "cycles"),
        (at(inseminated="202603011200"), at(inseminated="202603011300"), "insemination times"),
        (at(hours=5, offset=0), at(hours=5, offset=0), "same time point"),
        (at(hours=5), at(hours=5), "must state its offset"),
        (at(hours=5), at(hours=900), "outside any culture"),
        (
            at(hours=5, inseminated="202603011200") | {"AcquisitionDateTime": "202603012000"},
            {},
            "clock",
        ),
        ({}, NEXT_STUDY, "order .* is unknown"),
        (
            at(hours=5) | {"AcquisitionDateTime": "202603021200"},
            at(hours=9) | {"AcquisitionDateTime": "202603011200"},
            "disagree about their order",
        ),
        (
            at(hours=5) | {"TemporalPositionIdentifier": 1},
            at(hours=13) | {"TemporalPositionIdentifier": 1},
            "same time point",
        ),
    ],
)
def test_images_that_disagree_are_held_without_naming_the_patient(one, other, reason):
    with pytest.raises(HeldError, match=reason) as held:
        record_of(NAMED | one, NAMED | other)
    assert "P-1" not in str(held.value)
    assert "Jane" not in str(held.value)


def test_a_second_series_may_follow_the_first_but_not_run_beside_it():
    def series(start, **where):
        return [
            NAMED | where | at(hours=start + run) | {"TemporalPositionIdentifier": run}
            for run in range(3)
        ]

    assert len(record_of(*series(0), *series(10, **NEXT_SERIES)).stacks) == 6
    with pytest.raises(HeldError, match="converted twice"):
        record_of(*series(0), *series(0.5, **NEXT_SERIES))


def test_unnamed_focal_stacks_in_one_series_are_held():
    stacks = [
        at(offset=z) | {"AcquisitionDateTime": f"2026030112{minute}"}
        for minute in ("00", "10")
        for z in (0, 15)
    ]
    with pytest.raises(HeldError, match="several focal stacks"):
        record_of(*stacks)


def test_an_album_and_an_image_of_several_specimens_are_held():
    pages = np.stack([picture()] * 3)
    album = image(uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage, pages)
    with pytest.raises(HeldError, match="3 frames"):
        assemble([stored(album)])
    with pytest.raises(HeldError, match="several specimens"):
        record_of({"SpecimenDescriptionSequence": specimen("1", "1.2.8") + specimen("2", "1.2.9")})
