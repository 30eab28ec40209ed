import random
import socket
from io import BytesIO
from itertools import accumulate

import numpy as np
import pytest

from embryonode.imaging import video
from embryonode.imaging.video import Video
from tests.imaging.videos import B_FRAMES, number_in, numbered, write_video

FRAMES = [numbered(number) for number in range(60)]
OPEN_GOP = {**B_FRAMES, "x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
UNEVEN = list(accumulate(random.Random(1).choices([1, 2, 9], k=60)))


@pytest.mark.parametrize(
    ("name", "codec", "options", "times"),
    [
        ("b-frames.mp4", "libx264", B_FRAMES, None),
        ("open-gop.mp4", "libx264", OPEN_GOP, None),
        ("variable-rate.mp4", "libx264", B_FRAMES, UNEVEN),
        ("b-frames.avi", "libx264", B_FRAMES, None),
        ("transport.ts", "libx264", B_FRAMES, None),
        ("bare.h264", "libx264", B_FRAMES, None),
        ("xvid.avi", "mpeg4", {"bf": "2", "g": "10", "qmax": "2"}, None),
        ("variable-rate.avi", "mjpeg", {"qmax": "2"}, UNEVEN),
        ("uncompressed.avi", "rawvideo", {}, None),
    ],
)
def test_any_frame_is_found_in_any_order_with_its_own_greys(tmp_path, name, codec, options, times):
    path = write_video(tmp_path / name, FRAMES, codec, options, times=times)
    order = random.Random(0).choices(range(60), k=90)
    with Video(path) as opened:
        in_order = list(opened)
    assert [number_in(pixels) for pixels in in_order] == list(range(60))
    assert np.abs(np.array(in_order, int) - FRAMES).mean() < 2
    with Video(BytesIO(path.read_bytes())) as opened:
        assert all(np.array_equal(opened.frame(index), in_order[index]) for index in order)
        assert len(opened) == 60
        with pytest.raises(ValueError, match="no frame 61"):
            opened.frame(60)


@pytest.mark.parametrize("name", ["long.mp4", "long.avi", "long.ts"])
def test_reading_backwards_costs_a_few_frames_each_however_long_the_video(
    tmp_path, monkeypatch, name
):
    path = write_video(tmp_path / name, [numbered(number) for number in range(250)])
    packets, read = Video._packets, []
    monkeypatch.setattr(
        Video, "_packets", lambda self: (read.append(1) or each for each in packets(self))
    )
    with Video(path) as opened:
        assert all(number_in(opened.frame(index)) == index for index in reversed(range(250)))
    assert len(read) < 250 * 26


@pytest.mark.parametrize(("name", "mux"), [("a.mp4", {"movflags": "faststart"}), ("a.mp4", None)])
def test_a_video_that_is_cut_short_is_refused(tmp_path, name, mux):
    content = write_video(tmp_path / name, FRAMES, mux=mux).read_bytes()
    with pytest.raises(ValueError, match="damaged"), Video(BytesIO(content[:-1500])) as opened:
        list(opened)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_damage_never_shifts_a_frame_to_anothers_place(tmp_path, name):
    content = write_video(tmp_path / name, FRAMES[:30]).read_bytes()
    chance, refused = random.Random(0), 0
    for _ in range(60):
        damaged = bytearray(content)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            with Video(BytesIO(damaged)) as opened:
                numbers = [number_in(pixels) for pixels in opened]
        except ValueError:
            refused += 1
        else:
            assert len(numbers) == 30 or numbers == list(range(len(numbers)))
    assert 0 < refused < 60


def _without_its_first_frame(avi):
    start = avi.index(b"movi") - 8
    return avi[:start] + bytes(64) + avi[start + 64 :]


def _without_its_last_frame(avi):
    return avi[: avi.rindex(b"00dc", 0, avi.rindex(b"idx1"))]


@pytest.mark.parametrize(
    ("name", "codec", "options", "damage"),
    [
        ("a.avi", "mjpeg", {}, _without_its_first_frame),
        ("a.avi", "mpeg4", {"bf": "2"}, _without_its_last_frame),
        ("a.mp4", "libx264", B_FRAMES, lambda mp4: mp4.replace(b"trun", b"xxxx", 1)),
    ],
)
def test_a_loss_that_the_decoder_overlooks_is_refused(tmp_path, name, codec, options, damage):
    mux = {"movflags": "frag_keyframe+empty_moov"} if name == "a.mp4" else None
    content = write_video(tmp_path / name, FRAMES[:20], codec, options, mux=mux).read_bytes()
    with Video(BytesIO(content)) as whole:
        assert len(whole) == 20
    with pytest.raises(ValueError, match="damaged"):
        Video(BytesIO(damage(content)))


def test_a_trimmed_video_starts_where_a_player_starts_it(tmp_path):
    with Video(write_video(tmp_path / "a.mp4", FRAMES, times=list(range(-5, 55)))) as opened:
        assert (len(opened), [number_in(opened.frame(at)) for at in (54, 0)]) == (55, [59, 5])


def test_a_playlist_opens_no_other_file_and_no_connection(tmp_path):
    other = write_video(tmp_path / "other.ts", FRAMES)
    with socket.create_server(("127.0.0.1", 0)) as ours:
        ours.setblocking(False)
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in {
            "a.m3u8": hls.format(f"http://127.0.0.1:{ours.getsockname()[1]}/a.ts"),
            "b.m3u8": hls.format(other),
            "c.mp4": "ffconcat version 1.0\nfile other.ts\n",
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(ValueError, match="no MP4 or AVI"):
                Video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            ours.accept()


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ("MAX_FRAMES", "50 frames"),
        ("MAX_VIDEO_PIXELS", "50 pixels"),
        ("MAX_TOTAL_PIXELS", "in all"),
    ],
)
def test_a_video_past_a_limit_is_refused_on_opening(tmp_path, monkeypatch, limit, said):
    path = write_video(tmp_path / "a.mp4", FRAMES)
    monkeypatch.setattr(video, limit, 50)
    with pytest.raises(ValueError, match=said):
        Video(path)
