import errno

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.transport import multipart
from embryonode.transport.spool import SpoolFolder, TooLargeError
from tests.peers.archives import multipart_of

# Near misses of the delimiter, among other bytes.
PIECES = st.sampled_from([b"\r\n", b"--", b"\r\n--edg", b"edge", b"\r", b"\0"]) | st.binary()
CONTENTS = st.lists(PIECES).map(b"".join).filter(lambda part: b"--edge" not in part)


def split(content_type, body, folder, step=1 << 20, max_bytes=1 << 30):
    found = []
    with multipart.Parts(content_type, folder, max_bytes) as parts:
        for start in range(0, len(body), step):
            found += parts.feed(body[start : start + step])
        found += parts.finish()
        return [each if isinstance(each, bytes) else each.read_bytes() for each in found]


@given(st.lists(CONTENTS, min_size=1), st.integers(1, 99), st.sampled_from([b"", b"Hello.\r\n"]))
def test_parts_come_out_whole_however_the_stream_is_cut(parts, step, preamble):
    content_type, body = multipart_of(*parts, boundary="edge")
    assert split(content_type, preamble + body, None, step) == parts


@given(st.data())
def test_a_body_that_is_cut_short_is_never_taken_for_whole(data):
    content_type, body = multipart_of(b"one", b"two")
    with pytest.raises(multipart.MalformedMultipartError):
        split(content_type, body[: data.draw(st.integers(0, len(body) - 3))], None)


def test_a_large_part_goes_through_a_file_that_is_not_left_behind(tmp_path):
    large = bytes(range(256)) * 40_000
    sent = multipart_of(b"small", large, b"last")
    assert split(*sent, SpoolFolder(tmp_path)) == [b"small", large, b"last"]
    with pytest.raises(TooLargeError, match="over 9 MB"):
        split(*sent, SpoolFolder(tmp_path), max_bytes=9 << 20)
    assert list(tmp_path.iterdir()) == []


def test_a_large_part_stops_at_the_disks_floor(tmp_path):
    def check_room(size_bytes):
        if any(tmp_path.iterdir()):
            raise OSError(errno.ENOSPC, "The disk is nearly full")

    with pytest.raises(OSError, match="nearly full"):
        split(*multipart_of(bytes(10 << 20)), SpoolFolder(tmp_path, check_room))
    assert list(tmp_path.iterdir()) == []
