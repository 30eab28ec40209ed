"""Writes the samples that the listener decodes at start: `python -m tests.intake.samples`."""

import tempfile
from pathlib import Path

from pydicom import uid
from pydicom.encaps import encapsulate

from embryonode.imaging.dicom.layout import H264
from embryonode.intake.listener.decoders import RAMP, SAMPLES
from tests.imaging.videos import write_video
from tests.intake.objects import dcmtk, image, saved

BY_DCMTK = {
    uid.JPEGBaseline8Bit: "dcmcjpeg +eb",
    uid.JPEGExtended12Bit: "dcmcjpeg +ee",
    uid.JPEGLosslessSV1: "dcmcjpeg +e1",
    uid.JPEGLossless: "dcmcjpeg +el",
    uid.JPEGLSLossless: "dcmcjpls +el",
    uid.JPEGLSNearLossless: "dcmcjpls +en",
    uid.RLELossless: "dcmcrle",
}


def write(scratch):
    SAMPLES.mkdir(exist_ok=True)
    plain = saved(image(pixels=RAMP), scratch / "plain")
    for syntax, encoder in BY_DCMTK.items():
        dcmtk(*encoder.split(), plain, SAMPLES / f"{syntax}.dcm")
    for syntax, options in ((uid.JPEG2000Lossless, {}), (uid.JPEG2000, {"j2k_psnr": [50]})):
        dataset = image(pixels=RAMP)
        dataset.compress(syntax, **options)
        saved(dataset, SAMPLES / f"{syntax}.dcm")
    stream = write_video(scratch / "ramp.mp4", [RAMP]).read_bytes()
    video = image(uid.VideoMicroscopicImageStorage, RAMP, NumberOfFrames=1, SamplesPerPixel=3)
    video.PhotometricInterpretation, video.PlanarConfiguration = "YBR_PARTIAL_420", 0
    video.file_meta.TransferSyntaxUID, video.PixelData = H264[0], encapsulate([stream])
    saved(video, SAMPLES / f"{H264[0]}.dcm")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
