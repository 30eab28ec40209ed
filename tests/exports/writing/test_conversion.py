import shutil
from datetime import date

import cv2
import numpy as np
import PIL.Image
import pytest
from pydicom import dcmread, uid
from pydicom.encaps import get_frame

from embryonode.domain.embryo import Patient
from embryonode.errors import EmbryonodeError
from embryonode.exports.writing.conversion import check_whose, convert
from embryonode.imaging.pixels import decode
from tests.exports.folders import SLIDE, records, write
from tests.intake.objects import dcmtk, picture
from tests.peers.validators import dciodvfy

FULL = {
    "patient_id": "P-1",
    "issuer": "Klinik Süd",
    "cycle": "2026-1",
    "inseminated_at": "2026-03-28 14:30+01:00",
    "method": "ICSI",
    "pixel_size_um": 0.6173,
    "start_hours": 1.4,
    "interval_minutes": 7,
}
FILE_FIELDS = {
    "stacks": {"__all__": {"planes": {"__all__": {"path", "name", "fingerprint", "dicom"}}}}
}


def recording(folder, runs=(1, 2, 10), well=7, dish=SLIDE):
    return write(
        folder, *(f"F{z}/{dish}_WELL{well}_RUN{run}.jpg" for run in runs for z in (-15, 0))
    )


def converted(source, out, **options):
    return {
        path.name: path.read_bytes()
        for each in records(source, **options)
        for path in convert(each, out)
    }


def assert_reads_back(record, out):
    convert(record, out)
    [again] = records(out)
    assert again.model_dump(exclude=FILE_FIELDS) == record.model_dump(exclude=FILE_FIELDS)
    for before, after in zip(record.stacks, again.stacks, strict=True):
        for file, instance in zip(before.planes, after.planes, strict=True):
            assert np.array_equal(decode(file), decode(instance))


@pytest.mark.parametrize("options", [FULL, {"patient_id": "P-1"}])
def test_a_recording_is_valid_and_reads_back_the_same(options, tmp_path):
    assert_reads_back(*records(recording(tmp_path / "in"), **options), tmp_path / "out")
    paths = list((tmp_path / "out").iterdir())
    assert [dciodvfy(path) for path in paths] == [[]] * 6


def test_the_simulated_mark_and_the_patients_details_read_back(tmp_path):
    [record] = records(recording(tmp_path / "in"), embryo_id="Embryo ≥1", **FULL)
    patient = Patient(id="S-1", name="Müller^Zoë", birth_date=date(1990, 1, 31), sex="F")
    specimen = record.specimen.model_copy(update={"simulated": True, "patient": patient})
    assert_reads_back(record.model_copy(update={"specimen": specimen}), tmp_path / "out")
    assert dciodvfy(next((tmp_path / "out").iterdir())) == []


@pytest.mark.parametrize(
    "name", ["stork/test/good_23765483_0_3AA.jpg", "stork-v/78645636_0288_95.2_SB_0.jpg"]
)
def test_a_real_jpeg_is_wrapped_byte_for_byte_and_dcmtk_can_decode_it(name, data, tmp_path):
    [record] = records(data / name, patient_id="P-1")
    assert_reads_back(record, tmp_path / "out")
    [path] = (tmp_path / "out").iterdir()
    assert get_frame(dcmread(path).PixelData, 0).startswith((data / name).read_bytes())
    assert dciodvfy(path) == []
    dcmtk("dcmdjpeg", path, tmp_path / "plain.dcm")
    difference = dcmread(tmp_path / "plain.dcm").pixel_array.astype(int) - decode(
        record.stacks[0].planes[0]
    )
    assert np.abs(difference).mean() < 0.5


@pytest.mark.parametrize(
    ("name", "samples", "sop_class"),
    [
        ("odd.png", picture()[:47, :63], uid.VLMicroscopicImageStorage),
        ("colour.bmp", picture(colour=True), uid.VLMicroscopicImageStorage),
        ("deep.tif", picture(top=4095), uid.SecondaryCaptureImageStorage),
        ("deep.png", picture(colour=True, top=65535), uid.SecondaryCaptureImageStorage),
    ],
)
def test_other_files_keep_every_bit(name, samples, sop_class, tmp_path):
    cv2.imwrite(tmp_path / name, samples[..., ::-1] if samples.ndim == 3 else samples)
    assert_reads_back(*records(tmp_path / name, **FULL), tmp_path / "out")
    [path] = (tmp_path / "out").iterdir()
    assert dcmread(path).SOPClassUID == sop_class
    assert np.array_equal(dcmread(path).pixel_array, samples)
    assert dciodvfy(path) == []


@pytest.mark.parametrize("saving", [{"progressive": True}, {"keep_rgb": True}])
def test_a_jpeg_that_dicom_cannot_hold_is_stored_decoded_and_marked_lossy(saving, tmp_path):
    PIL.Image.fromarray(picture(colour=True)).save(tmp_path / "a.jpg", **saving)
    assert_reads_back(*records(tmp_path / "a.jpg", patient_id="P-1"), tmp_path / "out")
    dataset = dcmread(next((tmp_path / "out").iterdir()))
    assert dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRLittleEndian
    assert dataset.LossyImageCompression == "01"


@pytest.mark.parametrize("dish", [SLIDE, "camera"])
def test_the_same_images_give_the_same_objects_after_the_folder_grows_and_moves(dish, tmp_path):
    early = converted(recording(tmp_path / "in", (1, 10), dish=dish), tmp_path / "a", **FULL)
    moved = shutil.move(recording(tmp_path / "in", (2, 11), dish=dish), tmp_path / "archive")
    late = converted(moved, tmp_path / "b", **FULL)
    assert (len(early), len(late)) == (4, 8)
    assert early.items() < late.items()


def test_other_hours_make_other_objects_that_replace_the_files(tmp_path):
    [right] = records(recording(tmp_path / "in"), **FULL)
    [shifted] = records(tmp_path / "in", **FULL | {"start_hours": 9.4})
    first = {path: dcmread(path).SOPInstanceUID for path in convert(shifted, tmp_path / "out")}
    second = {path: dcmread(path).SOPInstanceUID for path in convert(right, tmp_path / "out")}
    assert first.keys() == second.keys()
    assert len({*first.values(), *second.values()}) == 12


def test_different_embryos_never_share_a_specimen_uid(tmp_path):
    def uid_of(folder, **options):
        return records(folder, **{"patient_id": "P-1"} | options)[0].specimen.uid

    march, june = (
        write(tmp_path / month / "well1", "F0.jpg", seed=month) for month in ("march", "june")
    )
    uids = [
        uid_of(march),
        uid_of(june),
        uid_of(march, embryo_id="1"),
        uid_of(june, embryo_id="1"),
        uid_of(march, embryo_id="1", cycle="A"),
        uid_of(june, embryo_id="1", cycle="B"),
        uid_of(june, embryo_id="1", cycle="B", patient_id="P-2"),
        uid_of(june, embryo_id="1", cycle="B", issuer="elsewhere"),
        uid_of(recording(tmp_path / "a")),
        uid_of(recording(tmp_path / "b", well=8)),
        uid_of(recording(tmp_path / "c", dish="D2025.01.01_S01055_I4778")),
    ]
    assert len(set(uids)) == len(uids)


def test_tomorrows_photograph_joins_todays(tmp_path):
    for name, hours in (("day5.jpg", 116), ("day3.jpg", 68)):
        source = write(tmp_path, name) / name
        converted(
            source, tmp_path / "out", patient_id="P-1", cycle="A", embryo_id="1", start_hours=hours
        )
    [record] = records(tmp_path / "out")
    assert [stack.hours_post_insemination for stack in record.stacks] == [68, 116]


@pytest.mark.parametrize(
    "embryos",
    [
        (f"{SLIDE}_WELL1", "D2024.10.21_S01056_I4778_WELL2"),
        ("dish 1/well1/a", "dish 2/well2/a"),
        ("smith/well1/a", "jones/well1/a"),
    ],
)
def test_one_patient_id_is_refused_for_several_dishes(embryos, tmp_path):
    write(tmp_path, *(f"{embryo}_RUN{run}.jpg" for embryo in embryos for run in (1, 2)))
    specimens = [each.specimen for each in records(tmp_path, patient_id="P-1")]
    check_whose(specimens[:1], "P-1")
    with pytest.raises(EmbryonodeError, match="several dishes"):
        check_whose(specimens, "P-1")


def test_two_exports_of_one_well_are_refused(tmp_path):
    recording(tmp_path / "a"), recording(tmp_path / "b")
    with pytest.raises(EmbryonodeError, match="both claim"):
        check_whose([each.specimen for each in records(tmp_path, patient_id="P-1")], "P-1")
