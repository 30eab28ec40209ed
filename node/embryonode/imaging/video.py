"""The frames of a video, counted in the order in which they are shown.

Timestamps are never used to count: AVI has none for reordered frames, and a variable rate makes
them uneven. Each packet is numbered instead, and the decoder hands the number on to its frame.
"""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NoReturn, Self

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from embryonode.imaging.video_containers import has_every_fragment, is_prolonged

MAX_FRAMES = 100_000
MAX_VIDEO_PIXELS = 4096 * 4096
"""In one frame. A decoder holds up to 17 frames at once."""
MAX_TOTAL_PIXELS = 4_000_000_000

_CODECS = "h264,hevc,mpeg4,msmpeg4,msmpeg4v2,mpeg2video,mjpeg,rawvideo,ffv1,huffyuv,png,msvideo1"
_DECODING = {"codec_whitelist": _CODECS, "max_pixels": str(MAX_VIDEO_PIXELS)}
# A playlist or a reference movie names other files and hosts, whatever its own name ends in.
_OPENING = {"format_whitelist": "mov,avi,mpegts,h264,hevc", "protocol_whitelist": "none"}

_Mark = tuple[int | None, int | None, int]
"""What tells a packet from the others: its position in the file, decoding time and size."""


class Video:
    """Raises `ValueError` for a video that is damaged, too large or of another kind.

    Opening decodes it once, to count its frames and prove them whole. After that, a frame costs
    the distance from the key frame before it, or from the frame that was asked for last.
    """

    def __init__(self, source: Path | BinaryIO) -> None:
        """A file object must be seekable, and hold nothing but the video."""
        self._turn = threading.Lock()
        self._marks: dict[_Mark, int] = {}
        self._key_times: dict[int, int | None] = {}
        self._packet_of: list[int] = []
        """For each frame."""
        self._key_frames: list[int] = []
        self._hidden: set[int] = set()
        """The packets that an edit list trims away."""
        self._shown = range(0)
        self._cursor: Iterator[VideoFrame] | None = None
        self._next = 0
        self._to_grey = VideoReformatter()
        with ExitStack() as opened, _as_value_error():
            self._file: BinaryIO = (
                opened.enter_context(source.open("rb")) if isinstance(source, Path) else source
            )
            # A decoder would otherwise drop a damaged frame, and shift all that follow.
            self._container = self._open(err_detect="explode")
            opened.callback(lambda: self._container.close())
            self._index_frames(self._index_packets())
            if self._has_lost_packets():
                raise ValueError("it is cut short or damaged")
            self._rewind()
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cursor = None  # It refers to this video, and holds the decoder's buffers.
        self._opened.close()

    def __len__(self) -> int:
        return len(self._shown)

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> NDArray[np.uint8]:
        """H x W grey over the full range of 8 bits. Frames are counted from 0."""
        if not 0 <= index < len(self):
            raise ValueError(f"it has no frame {index + 1}")
        index = self._shown[index]
        with self._turn, _as_value_error():
            cursor, self._cursor = self._cursor, None  # A failure leaves the decoder anywhere.
            earlier_keys = bisect_right(self._key_frames, index)
            start = self._key_frames[earlier_keys - 1] if earlier_keys else 0
            if cursor is None or not start <= self._next <= index:
                first = self._packet_of[start] if start else 0
                cursor = self._decoded(self._packets_from(first), first)
            frame = next((each for each in cursor if each.pts == self._packet_of[index]), None)
            if frame is None:
                raise ValueError(f"its frame {index + 1} is damaged")
            self._cursor, self._next = cursor, index + 1
            grey = self._to_grey.reformat(
                frame,
                format="gray",
                src_color_range=frame.color_range or ColorRange.MPEG,
                dst_color_range=ColorRange.JPEG,
                threads=1,
            )
            return np.array(grey.to_ndarray(), np.uint8)

    def _decoded(self, packets: Iterator[Any], first: int) -> Iterator[VideoFrame]:
        decoder = self._container.streams.video[0].cctx
        decoder.flush_buffers()
        for number, packet in enumerate(packets, start=first):
            shown = av.Packet(bytes(packet)) if packet.is_discard else packet
            shown.pts = shown.dts = number
            yield from decoder.decode(shown)
        yield from decoder.decode(None)

    def _packets_from(self, first: int) -> Iterator[Any]:
        if first and (time := self._key_times[first]) is not None:
            self._container.seek(time, stream=self._container.streams.video[0])
            packets = self._packets()
            for packet in packets:
                number = self._marks.get(_mark(packet), -1)
                if number == first:
                    return chain([packet], packets)
                if number > first:
                    break
        self._rewind()  # A bare stream has no index to seek by.
        packets = self._packets()
        for _ in range(first):
            next(packets)
        return packets

    def _packets(self) -> Iterator[Any]:
        return (packet for packet in self._container.demux(video=0) if packet.size)

    def _index_packets(self) -> Iterator[Any]:
        for count, packet in enumerate(self._packets(), start=1):
            if count > MAX_FRAMES:
                raise ValueError(f"it has more than {MAX_FRAMES:,} frames")
            if packet.is_corrupt:
                raise ValueError("it is cut short or damaged")
            self._marks[_mark(packet)] = count - 1
            if packet.is_keyframe:
                self._key_times[count - 1] = packet.dts
            if packet.is_discard:
                self._hidden.add(count - 1)
            yield packet

    def _has_lost_packets(self) -> bool:
        stream, kind = self._container.streams.video[0], self._container.format.name
        if len(self._marks) < sum(each.size > 0 for each in stream.index_entries):
            return True
        if kind == "avi":  # Its header and its clock also count empty frames.
            position, time, size = next(reversed(self._marks))
            ends_early = (time or 0) + 1 < stream.frames
            return ends_early and not is_prolonged(self._file, (position or 0) + size)
        if "mov" in kind and len(self._marks) > stream.frames and len(self._container.streams) == 1:
            return not has_every_fragment(self._file, sorted(at or 0 for at, _, _ in self._marks))
        return len(self._marks) < stream.frames

    def _index_frames(self, packets: Iterator[Any]) -> None:
        for index, frame in enumerate(self._decoded(packets, 0)):
            if (index + 1) * frame.width * frame.height > MAX_TOTAL_PIXELS:
                raise ValueError(f"it has more than {MAX_TOTAL_PIXELS:,} pixels in all")
            if frame.is_corrupt or frame.pts is None:
                raise ValueError(f"its frame {index + 1} is damaged")
            self._packet_of.append(frame.pts)
            if frame.key_frame and frame.pts in self._key_times:
                self._key_frames.append(index)
        kept = [at for at, packet in enumerate(self._packet_of) if packet not in self._hidden]
        has_gaps = not kept or kept[-1] - kept[0] >= len(kept)
        if has_gaps or not len(set(self._packet_of)) == len(self._packet_of) == len(self._marks):
            raise ValueError("it is damaged: frames are missing, which would mistime the rest")
        self._shown = range(kept[0], kept[-1] + 1)

    def _rewind(self) -> None:
        self._container.close()
        self._container = self._open()

    def _open(self, **decoding: str) -> InputContainer:
        self._file.seek(0)
        container = av.open(
            self._file,
            "r",
            options=_DECODING,
            container_options=_OPENING,
            io_open=_refuse,
        )
        videos = container.streams.video
        decoder = videos[0].cctx if len(videos) == 1 else None
        if decoder is None or not 0 < decoder.width * decoder.height <= MAX_VIDEO_PIXELS:
            container.close()
            raise ValueError(f"it must hold one video of 1 to {MAX_VIDEO_PIXELS:,} pixels a frame")
        decoder.options = {**_DECODING, **decoding}
        decoder.thread_count = 1
        return container


def _mark(packet: Any) -> _Mark:
    return packet.pos, packet.dts, packet.size


def _refuse(*_: object) -> NoReturn:
    raise ValueError("it refers to another file")


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise ValueError(
            f"it is damaged, or no MP4 or AVI in a known codec ({error.strerror})"
        ) from error
