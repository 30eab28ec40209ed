import subprocess
import sys

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from embryonode.domain.instance import StoredInstance
from embryonode.imaging import pixels
from embryonode.imaging.dicom.layout import H264, TRANSFER_SYNTAXES
from embryonode.imaging.jpeg import decode_jpeg
from embryonode.imaging.pixels import UnreadableImageError, decode, read_image_file
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.headers import read_instance
from embryonode.intake.listener import IMAGE_CLASSES
from tests.intake.objects import BERLIN, PROFILES, dcmtk, image, picture, saved

# DCMTK's command for each syntax, and the error allowed. It has no free JPEG 2000 codec.
ENCODERS = {
    uid.ExplicitVRLittleEndian: ("dcmconv +te", 0),
    uid.ImplicitVRLittleEndian: ("dcmconv +ti", 0),
    uid.ExplicitVRBigEndian: ("dcmconv +tb", 0),
    uid.JPEGBaseline8Bit: ("dcmcjpeg +eb +un", 2),
    uid.JPEGExtended12Bit: ("dcmcjpeg +ee +un", 2),
    uid.JPEGLosslessSV1: ("dcmcjpeg +e1", 0),
    uid.JPEGLossless: ("dcmcjpeg +el", 0),
    uid.JPEGLSLossless: ("dcmcjpls +el", 0),
    uid.JPEGLSNearLossless: ("dcmcjpls +en +un", 2),
    uid.RLELossless: ("dcmcrle", 0),
    uid.JPEG2000Lossless: (None, 0),
    uid.JPEG2000: (None, 2),
}
SC = uid.SecondaryCaptureImageStorage
KINDS = {  # Class, colour model, bits stored, frames.
    "vl-grey": (uid.VLMicroscopicImageStorage, "MONOCHROME2", 8, 1),
    "photograph": (uid.VLPhotographicImageStorage, "RGB", 8, 1),
    "video": (uid.VideoMicroscopicImageStorage, "RGB", 8, 3),
    "sc-inverted": (SC, "MONOCHROME1", 8, 1),
    "sc-12-bit-inverted": (SC, "MONOCHROME1", 12, 1),
    "sc-ybr": (SC, "YBR_FULL", 8, 1),
    "sc-bytes": (uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage, "MONOCHROME2", 8, 3),
    "sc-words": (uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "MONOCHROME2", 16, 3),
    "sc-colour": (uid.MultiFrameTrueColorSecondaryCaptureImageStorage, "RGB", 8, 3),
}


def frames_of(path):
    instance = read_instance(path, PROFILES, calling_ae="", site_zone=BERLIN)
    record = assemble([StoredInstance(instance, path, "")])
    return [decode(stack.central_plane) for stack in record.stacks]


def transcoded(dataset, command, folder):
    dcmtk(*command.split(), saved(dataset, folder / "plain.dcm"), folder / "coded.dcm")
    return folder / "coded.dcm"


def assert_shows(decoded, expected, mean_error=0):
    assert (decoded.dtype, decoded.shape) == (np.uint8, expected.shape)
    assert np.abs(decoded.astype(int) - expected).mean() <= mean_error


def jpeg(samples, *options):
    return cv2.imencode(".jpg", samples, options)[1].tobytes()


def test_the_cases_cover_all_that_is_accepted():
    assert {*ENCODERS, *H264} == set(TRANSFER_SYNTAXES)  # Videos have tests of their own.
    assert {kind[0] for kind in KINDS.values()} == set(IMAGE_CLASSES)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_every_class_and_syntax_decodes_to_the_same_picture(syntax, kind, tmp_path):
    sop_class, model, bits, count = KINDS[kind]
    colour, top = not model.startswith("MONO"), 2**bits - 1
    samples = np.stack([picture(colour=colour, top=top, frame=i) for i in range(count)])
    if model == "MONOCHROME1":
        samples = top - samples
    if model == "YBR_FULL":
        samples = convert_color_space(samples, "RGB", "YBR_FULL")
    dataset = image(sop_class, samples if count > 1 else samples[0], model, bits, FrameTime=40)
    command, error = ENCODERS[syntax]
    if command:
        path = transcoded(dataset, command, tmp_path)
    else:
        dataset.compress(syntax, **({"j2k_psnr": [55]} if error else {}))
        path = saved(dataset, tmp_path / "coded.dcm")

    assert dcmread(path).file_meta.TransferSyntaxUID == syntax
    decoded = frames_of(path)
    assert len(decoded) == count
    rounding = 0.6 if bits > 8 or model == "YBR_FULL" else 0
    for index, frame in enumerate(decoded):
        assert_shows(frame, picture(colour=colour, frame=index), error + rounding)


@pytest.mark.parametrize(
    "command",
    [
        "dcmcjpeg +eb +cr",  # RGB components.
        "dcmcjpeg +eb +s4",  # YBR_FULL, not subsampled.
        "dcmcjpeg +eb +np",  # 4:2:0
        "dcmcjpeg +eb +fs 1 -ot",  # Fragments, and no offset table.
        "dcmcjpeg +el +pl",
        "dcmcjpls +in",
        "dcmcjpls +il",
        "dcmquant +pc 256",  # PALETTE COLOR
    ],
)
def test_colour_survives_each_way_of_storing_it(command, tmp_path):
    dataset = image(SC, picture(colour=True), "RGB")
    [decoded] = frames_of(transcoded(dataset, command, tmp_path))
    assert_shows(decoded, picture(colour=True), 5)


@pytest.mark.parametrize("layout", ["-ot", "+fs 1", "+fs 1 -ot"])
def test_each_frame_is_found_without_an_offset_table_or_in_fragments(layout, tmp_path):
    frames = np.stack([picture(frame=index) for index in range(3)])
    video = image(uid.VideoMicroscopicImageStorage, frames, FrameTime=40)
    assert np.array_equal(frames_of(transcoded(video, f"dcmcjpeg {layout}", tmp_path)), frames)


def test_colour_planes_and_uncompressed_422_are_interleaved(tmp_path):
    rgb = picture(colour=True)
    planar = image(
        SC, rgb, "RGB", PlanarConfiguration=1, PixelData=rgb.transpose(2, 0, 1).tobytes()
    )
    assert_shows(frames_of(saved(planar, tmp_path / "planar.dcm"))[0], rgb)
    halved = image(SC, convert_color_space(rgb, "RGB", "YBR_FULL"), "YBR_FULL_422")
    assert_shows(frames_of(saved(halved, tmp_path / "422.dcm"))[0], rgb, 2)


def test_jpeg_2000_with_its_own_colour_transform_is_not_converted_twice(tmp_path):
    dataset = image(SC, picture(colour=True), "RGB", PhotometricInterpretation="YBR_RCT")
    dataset.compress(uid.JPEG2000Lossless, picture(colour=True))
    assert_shows(frames_of(saved(dataset, tmp_path / "rct.dcm"))[0], picture(colour=True))


@pytest.mark.parametrize("command", ["dcmconv", "dcmcjpeg +e1", "dcmcjpls", "dcmcrle"])
def test_signed_samples_keep_their_order(command, tmp_path):
    dataset = image(SC, picture(top=4000).astype(np.int16) - 2000, bits=16)
    assert_shows(frames_of(transcoded(dataset, command, tmp_path))[0], picture(), 0.6)


def wrapped(stream, tmp_path, **attributes):
    dataset = image(SC, picture(colour=True), "RGB", PixelData=encapsulate([stream]), **attributes)
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return saved(dataset, tmp_path / "wrapped.dcm")


def test_a_jfif_stream_labelled_rgb_keeps_its_colours(tmp_path):
    stream = jpeg(picture(colour=True)[..., ::-1])
    assert_shows(frames_of(wrapped(stream, tmp_path))[0], picture(colour=True), 2)


def test_a_frame_that_is_cut_short_or_of_another_size_is_refused(tmp_path):
    stream = jpeg(picture(colour=True))
    with pytest.raises(UnreadableImageError, match="cut short"):
        frames_of(wrapped(stream[:-200] + b"\xff\xd9", tmp_path))
    with pytest.raises(UnreadableImageError, match="not of the size"):
        frames_of(wrapped(stream, tmp_path, Rows=10))


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
@pytest.mark.parametrize("colour", [False, True])
def test_image_files_are_grey_or_rgb(suffix, colour, tmp_path):
    PIL.Image.fromarray(picture(colour=colour)).save(path := tmp_path / f"é{suffix}")
    assert_shows(read_image_file(path), picture(colour=colour))


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("P", "png"), ("CMYK", "jpg")])
def test_transparency_palettes_and_cmyk_become_rgb(mode, suffix, tmp_path):
    source = PIL.Image.fromarray(picture(colour=True)).convert(mode)
    source.save(path := tmp_path / f"a.{suffix}")
    assert_shows(read_image_file(path), np.asarray(source.convert("RGB")), 2)


@pytest.mark.parametrize("colour", [False, True])
def test_deep_files_are_scaled_over_their_own_range(colour, tmp_path):
    samples = picture(colour=colour, top=900) + 100
    cv2.imwrite(path := tmp_path / "deep.png", samples[..., ::-1] if colour else samples)
    assert_shows(read_image_file(path), picture(colour=colour), 0.6)


def test_published_jpegs_without_an_end_marker_are_used(data):
    paths = list((data / "stork-v").iterdir())
    assert any(not path.read_bytes().endswith(b"\xff\xd9") for path in paths)
    assert {read_image_file(path).shape for path in paths} == {(800, 800)}


@given(lost=st.integers(4, 1500), closed=st.booleans(), restarts=st.integers(0, 2))
def test_a_jpeg_that_lost_more_than_its_end_marker_is_refused(lost, closed, restarts):
    noise = np.random.default_rng(0).integers(0, 255, (48, 64), np.uint8)
    stream = jpeg(noise, cv2.IMWRITE_JPEG_RST_INTERVAL, restarts)
    assert np.array_equal(decode_jpeg(stream[:-2]), decode_jpeg(stream))
    with pytest.raises(ValueError, match="cut short"):
        decode_jpeg(stream[:-lost] + (b"\xff\xd9" if closed else b""))


@pytest.mark.parametrize("coding", [{"lossless": True}, {"lossless": False, "level": 90}])
@given(lost=st.integers(4, 1500), ending=st.sampled_from([b"", b"\xff\xd9", b"\xff\xd9\0\0"]))
def test_a_deep_jpeg_that_is_cut_short_is_refused_however_it_ends(coding, lost, ending):
    noise = np.random.default_rng(0).integers(0, 4096, (48, 64), np.uint16)
    stream = bytes(imagecodecs.jpeg8_encode(noise, bitspersample=12, **coding))
    assert np.array_equal(decode_jpeg(stream[:-2] + ending), imagecodecs.jpeg8_decode(stream))
    with pytest.raises(ValueError, match="cut short"):
        decode_jpeg(stream[:-lost] + ending)


def test_a_deep_jpeg_that_is_cut_at_a_restart_marker_is_refused():
    # OpenCV writes restart markers only in 8 bits, so its frame header is relabelled as 12.
    stream = jpeg(picture(colour=True), cv2.IMWRITE_JPEG_RST_INTERVAL, 1)
    stream = stream.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")
    assert decode_jpeg(stream).dtype == np.uint16
    with pytest.raises(ValueError, match="cut short"):
        decode_jpeg(stream[: stream.rindex(b"\xff\xd1")] + b"\xff\xd9")


def test_harmless_bytes_between_jpeg_segments_do_not_hide_a_lost_end():
    stream = jpeg(picture())
    odd = stream.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)
    assert np.array_equal(decode_jpeg(odd), decode_jpeg(stream))
    with pytest.raises(ValueError, match="cut short"):
        decode_jpeg(odd[:-60])


def test_an_unreadable_file_is_named_with_the_cause(tmp_path, monkeypatch):
    page = PIL.Image.fromarray(picture())
    page.save(tmp_path / "pages.tif", save_all=True, append_images=[page])
    page.save(tmp_path / "whole.png")
    (tmp_path / "half.png").write_bytes((tmp_path / "whole.png").read_bytes()[:-40])
    (tmp_path / "empty.jpg").touch()
    causes = {
        "pages.tif": "several",
        "half.png": "cut",
        "empty.jpg": "not a JPEG",
        "gone.jpg": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(UnreadableImageError, match=f"{name} cannot be read.*{cause}"):
            read_image_file(tmp_path / name)
    monkeypatch.setattr(pixels, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableImageError, match="64 x 48"):
        read_image_file(tmp_path / "whole.png")


def test_image_files_need_no_pydicom():
    code = "import sys, embryonode.imaging.pixels; sys.exit('pydicom' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
