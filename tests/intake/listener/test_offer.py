import pytest
from pydicom import dcmread, uid

from embryonode.imaging.dicom import frames as dicom_frames
from embryonode.intake.listener import IMAGE_CLASSES, REPORT_CLASSES
from embryonode.intake.listener.decoders import RAMP, broken_decoders
from tests.intake.listener.calling import call
from tests.intake.objects import dcmtk, image, saved


def test_every_class_is_received_from_storescu_and_others_are_not(listen, tmp_path):
    listener, classes = listen(), IMAGE_CLASSES + REPORT_CLASSES
    call("storescu", listener, "-R", *(saved(image(each), tmp_path / each) for each in classes))
    ct = saved(image(uid.CTImageStorage), tmp_path / "ct")
    assert call("storescu", listener, "-R", ct, check=False).returncode
    assert [(got.SOPClassUID, sender) for got, sender in listener.received] == [
        (each, "PACS") for each in classes
    ]


@pytest.mark.parametrize(
    ("encoder", "proposal"),
    [
        ("dcmconv +ti", "-xi"),
        ("dcmconv +tb", "-xb"),
        ("dcmcjpeg +eb", "-xy"),
        ("dcmcjpeg +ee", "-xx"),
        ("dcmcjpeg +e1", "-xs"),
        ("dcmcjpls +el", "-xt"),
        ("dcmcjpls +en", "-xu"),
        ("dcmcrle", "-xr"),
        (None, "-xv"),
    ],
)
def test_an_image_arrives_in_the_syntax_that_the_sender_prefers(
    encoder, proposal, listen, tmp_path
):
    listener, dataset, path = listen(), image(), tmp_path / "coded"
    if encoder:
        dcmtk(*encoder.split(), saved(dataset, tmp_path / "plain"), path)
    else:
        dataset.compress(uid.JPEG2000Lossless)
        saved(dataset, path)
    call("storescu", listener, "-R", "--combine", proposal, path)
    [(got, _)], sent = listener.received, dcmread(path)
    assert got.file_meta.TransferSyntaxUID == sent.file_meta.TransferSyntaxUID
    assert got.PixelData == sent.PixelData


def test_every_syntax_has_a_sample_that_decodes():
    assert broken_decoders() == {}


@pytest.mark.parametrize(
    ("decoder", "fault"),
    [
        (lambda *_, **__: __import__("no_such_codec"), "no_such_codec"),
        (lambda *_, **__: RAMP[::-1], "wrong pixels"),
    ],
)
def test_a_decoder_that_is_missing_or_wrong_is_found(decoder, fault, monkeypatch):
    monkeypatch.setattr(dicom_frames, "decode_jpeg", decoder)
    broken = broken_decoders()
    assert fault in broken[uid.JPEGBaseline8Bit]
    assert uid.JPEG2000Lossless not in broken
