import pytest
from pydicom import uid

from embryonode.errors import EmbryonodeError
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.profiles import load_profiles
from tests.intake.objects import image, read, specimen, stored

SC = uid.SecondaryCaptureImageStorage
DISH = "D2026.03.01_S0123_I0456"


def facts(instance):
    it, [frame] = instance.specimen, instance.frames
    numbers = (frame.run, frame.focal_offset_um, frame.hours_post_insemination)
    return (it.identifier, it.well, it.container, it.cycle, *numbers)


@pytest.mark.parametrize("attribute", ["SeriesDescription", "ImageComments"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cycle C12, Embryo 3, 44.5 hpi", ("3", "", "", "C12", None, None, 44.5)),
        (f"{DISH}_WELL07_RUN112_F-15", ("well 7", "7", DISH, "", 112, -15, None)),
        ("dish: a-17 well b2 time point 9 z=30um", ("well B2", "B2", "A-17", "", 9, 30, None)),
        ("EMBRYO #04 (4AA), cycle day 14", ("4", "", "", "", None, None, None)),
        ("Embryo no. 2, plane 3, cycle D14, 44,5 hpi", ("2", "", "", "", None, None, None)),
        ("Embryo 3 Day 5", ("3", "", "", "", None, None, None)),
        ("Embryo 1 F2.8 dish washed", ("1", "", "", "", None, None, None)),
    ],
)
def test_identity_and_place_are_read_from_a_description(attribute, text, expected):
    assert facts(read(image(SC, **{attribute: text}))) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("Day 5 embryos", "Embryo 4AA", "Embryo 8 cells", "Embryo 8-cell", "Embryo 2PN", "E2"),
        *("Embryo 1-3", "Embryo 1, 2", "Embryo 1 and 2", "Embryo 1, embryo 2", "Embryo 5 days"),
        *("Embryo 3 / 4", "Embryo 44 h", "Embryo 4 AA", "Embryo 1 of 6", "Embryo 1 2 3"),
        *("Cromwell 3", "4-well dish", "Wells 1 to 6", "Run 3", "Cycle 2", "Embryo 2026"),
    ],
)
def test_a_description_that_names_no_single_embryo_joins_nothing(text):
    assert read(image(SeriesDescription=text)).evidence == "object"


def test_a_study_description_never_names_the_embryo():
    assert read(image(StudyDescription="Embryo 1")).evidence == "object"


def test_described_planes_and_runs_make_one_recording_for_each_well():
    def shot(well, run, offset):
        text = f"{DISH}_WELL{well:02}_RUN{run}_F{offset}"
        return stored(image(SC, ImageComments=text, SOPInstanceUID=uid.generate_uid()))

    shots = [shot(1, run, offset) for run in (10, 2) for offset in (15, -15, 0)]
    assert len({each.instance.embryo_key for each in shots}) == 1
    assert shot(2, 2, 0).instance.embryo_key != shots[0].instance.embryo_key
    stacks = assemble(shots).stacks
    assert [(each.run, each.hours_post_insemination) for each in stacks] == [(2, None), (10, None)]
    assert [each.focal_offset_um for each in stacks[0].planes] == [-15, 0, 15]


@pytest.mark.parametrize(
    ("other", "joined"),
    [
        ({}, True),
        ({"PatientID": "P-2"}, False),
        ({"StudyDescription": "IVF cycle 8"}, False),
        ({"StudyDescription": "IVF"}, False),
    ],
)
def test_a_described_embryo_crosses_studies_only_with_its_patient_and_cycle(other, joined):
    said = {"SeriesDescription": "Embryo 3", "StudyDescription": "IVF cycle 7"}
    later = image(**said | {"StudyInstanceUID": "1.2.8"} | other)
    assert (read(image(**said)).embryo_key == read(later).embryo_key) == joined


def test_a_specimen_module_outranks_any_description():
    instance = read(image(SeriesDescription="Embryo 3", SpecimenDescriptionSequence=specimen("A")))
    assert (instance.profile, instance.specimen.identifier) == ("generic-vl", "A")


def test_each_class_keeps_its_own_rule_for_content_time():
    said = {"SeriesDescription": "Embryo 3", "ContentDate": "20260301", "ContentTime": "1000"}
    assert read(image(**said)).frames[0].acquired_at
    assert not read(image(SC, **said)).frames[0].acquired_at


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[read]\nwell = ['ImageComments ~ (']", "not a regular expression"),
        ("[read]\nwell = ['ImageComments ~ W.']", "one group"),
        ("finds_one_of = ['wel']\n[read]", "'wel' is not a key"),
        ("extends = ['generic']\n[read]", "cannot extend 'generic'"),
        ("extends = ['scope']\n[read]", "cannot extend 'scope'"),
    ],
)
def test_a_mistake_in_a_pattern_or_a_base_is_named(text, fault, tmp_path):
    (tmp_path / "scope.toml").write_text(text)
    with pytest.raises(EmbryonodeError, match=f"scope.*{fault}"):
        load_profiles(tmp_path)
