"""Video Microscopic objects in H.264."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import uid
from pydicom.encaps import encapsulate

from tests.imaging.videos import write_video
from tests.intake.objects import fill, image


def h264(frames, container="mp4", syntax=uid.MPEG4HP41, fragments=1, **attributes):
    """As PS3.5 section 8.2.7 has it. `container` is mp4, ts, or h264 for a bare stream."""
    with TemporaryDirectory() as folder:
        stream = write_video(Path(folder, f"video.{container}"), frames).read_bytes()
    dataset = image(uid.VideoMicroscopicImageStorage, frames[0])
    dataset.file_meta.TransferSyntaxUID = syntax
    standard = {
        "PixelData": encapsulate([stream], fragments, has_bot=False),
        "NumberOfFrames": len(frames),
        "SamplesPerPixel": 3,
        "PlanarConfiguration": 0,
        "PhotometricInterpretation": "YBR_PARTIAL_420",
        "FrameIncrementPointer": 0x00181063,
        "FrameTime": 40,
        "CineRate": 25,
    }
    fill(dataset, **standard | attributes)
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    return dataset
