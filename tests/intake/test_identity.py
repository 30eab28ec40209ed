"""Headers that could be read as another patient's, or another embryo's."""

import pytest
from pydicom import uid

from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.store.received.content import same_content
from tests.intake.objects import BERLIN, PROFILES, encoded, image, read, saved, specimen

PATIENT_ID = b"\x10\0\x20\0LO\x06\0"
UTF_8 = {"SpecificCharacterSet": "ISO_IR 192"}


def patched(old, new, **attributes):
    content = encoded(image(PatientID="123456", **UTF_8, **attributes))
    assert old in content
    return read_instance(content.replace(old, new), PROFILES, calling_ae="", site_zone=BERLIN)


@pytest.mark.filterwarnings("ignore:Failed to decode")
@pytest.mark.parametrize("stated", [b"123\x0056", "Ä23456".encode("latin-1")])
def test_an_illegible_patient_id_or_embryo_name_is_refused(stated):
    with pytest.raises(UnreadableObjectError, match="Patient ID is damaged"):
        patched(b"123456", stated)
    with pytest.raises(UnreadableObjectError, match="label is damaged"):
        patched(b"ABCDEF", stated, SpecimenDescriptionSequence=specimen("ABCDEF"))


def test_padding_is_no_part_of_a_patient_id():
    assert patched(b"123456", b" 123\0\0").patient.id == "123"


def test_an_attribute_may_come_twice_only_with_one_value():
    once = PATIENT_ID + b"123456"
    assert patched(once, once * 2).patient.id == "123456"
    with pytest.raises(UnreadableObjectError, match=r"\(0010,0020\) twice"):
        patched(once, once + PATIENT_ID + b"654321")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_a_private_name_reads_the_same_without_its_vr(syntax, tmp_path):
    (tmp_path / "scope.toml").write_text("[read]\nembryo_id = ['(0011,1001)']")
    dataset = image(**UTF_8)
    dataset.private_block(0x0011, "SCOPE", create=True).add_new(1, "LO", "Embrión 1")
    dataset.file_meta.TransferSyntaxUID = syntax
    assert read(dataset, load_profiles(tmp_path)).specimen.identifier == "Embrión 1"


@pytest.mark.parametrize(
    ("comment", "is_in_doubt"),
    [("Better than embryo 2", True), ("well 8", True), ("embryo 03, 44 hpi", False)],
)
def test_descriptions_that_name_two_embryos_are_left_to_a_person(comment, is_in_doubt):
    instance = read(image(SeriesDescription="Embryo 3 in well 7", ImageComments=comment))
    assert bool(instance.doubt) == is_in_doubt


def test_binary_values_that_differ_only_in_their_zeros_are_other_content(tmp_path):
    one, other = (
        saved(image(SOPInstanceUID="1.2", ICCProfile=value), tmp_path / value.hex())
        for value in (b"A\0", b"\0A")
    )
    assert not same_content(one, other)
