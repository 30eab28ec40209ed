import pytest
from pydicom import dcmread, uid

from embryonode.domain.instance import StoredInstance
from embryonode.imaging.dicom.layout import H264
from embryonode.imaging.pixels import UnreadableImageError, decode
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.headers import read_instance
from embryonode.intake.refusals import UnreadableObjectError
from tests.imaging.videos import number_in, numbered
from tests.intake.objects import BERLIN, PROFILES, context, dcmtk, read, saved, without
from tests.intake.videos import h264

FRAMES = [numbered(number) for number in range(30)]


def stacks_of(path):
    instance = read_instance(path, PROFILES, calling_ae="", site_zone=BERLIN)
    return assemble([StoredInstance(instance, path, "")]).stacks


def shown(path, indices=(29, 0, 13, 14, 5)):
    stacks = stacks_of(path)
    return tuple(number_in(decode(stacks[index].central_plane)) for index in indices)


@pytest.mark.parametrize("syntax", H264, ids=lambda each: each.keyword)
@pytest.mark.parametrize("container", ["mp4", "ts", "h264"])
def test_any_frame_is_decoded_on_demand(container, syntax, tmp_path):
    video = h264(FRAMES, container, syntax, fragments=7 if syntax.endswith(".1") else 1)
    assert shown(saved(video, tmp_path / "video.dcm")) == (29, 0, 13, 14, 5)


def test_a_video_that_dcmtk_has_rewritten_shows_the_same(tmp_path):
    path = saved(h264(FRAMES), tmp_path / "video.dcm")
    dcmtk("dcmodify", "-nb", "-le", "-i", "SeriesDescription=Embryo 2", path)
    assert dcmread(path).SeriesDescription == "Embryo 2"
    assert shown(path) == (29, 0, 13, 14, 5)


@pytest.mark.parametrize(
    ("timing", "last_hours"),
    [
        ({}, None),
        ({"FrameTime": 1000, "CineRate": 1, "RecommendedDisplayFrameRate": 1}, None),
        ({"FrameTimeVector": [0] + [40] * 29}, None),
        ({"FrameTimeVector": [0] + [1_800_000] * 29}, 34.5),
    ],
)
def test_only_capture_times_give_hours(timing, last_hours, tmp_path):
    video = h264(FRAMES, AcquisitionContextSequence=context(hours=20), **timing)
    assert stacks_of(saved(video, tmp_path / "a.dcm"))[-1].hours_post_insemination == last_hours


def test_a_video_is_one_recording_without_a_name_or_any_rate():
    instance = read(without(h264(FRAMES), "FrameTime", "CineRate"))
    assert (instance.doubt, len(instance.frames)) == (None, 30)


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        ({"NumberOfFrames": 20}, "has 30 frames, and its header states 20"),
        ({"NumberOfFrames": 40}, "has 30 frames, and its header states 40"),
        ({"Rows": 32}, "not of the size"),
    ],
)
def test_no_frame_is_shown_of_a_video_that_belies_its_header(stated, reason, tmp_path):
    with pytest.raises(UnreadableImageError, match=reason):
        shown(saved(h264(FRAMES, **stated), tmp_path / "video.dcm"), [0])


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        ({"Rows": 5000, "Columns": 5000}, "too large"),
        ({"Rows": 1080, "Columns": 1920, "NumberOfFrames": 50_000}, "too large"),
        ({"syntax": uid.MPEG4HP42STEREO}, "no decoder"),
    ],
)
def test_a_video_past_the_limits_is_refused_at_intake(stated, reason):
    with pytest.raises(UnreadableObjectError, match=reason):
        read(h264(FRAMES[:2], **stated))
