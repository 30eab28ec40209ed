"""One picture of a file that holds many: a .pdb file's row, a video's frame, a TIFF's page."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from embryonode.imaging.embryoscope import read_row

if TYPE_CHECKING:
    from embryonode.imaging.video import Video

PDB_SUFFIX = ".pdb"
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi")
TIFF_SUFFIXES = (".tif", ".tiff")
_OPEN_VIDEOS = 12  # A recording may have one for each focal plane.

_videos: dict[tuple[Path, int, int], "Video"] = {}
_turn = threading.Lock()


def read_packed(path: Path, frame: int) -> bytes | NDArray[Any]:
    """An image file's bytes where it holds those; otherwise grey or BGR samples."""
    suffix = path.suffix.lower()
    if suffix == PDB_SUFFIX:
        return read_row(path, frame)
    if suffix in VIDEO_SUFFIXES:
        with _turn:
            return _video(path).frame(frame)
    import cv2

    _, pages = cv2.imreadmulti(str(path), start=frame, count=1, flags=cv2.IMREAD_UNCHANGED)
    if not pages:
        raise ValueError(f"its page {frame + 1} is cut short or damaged")
    return pages[0]


def count_frames(video: Path) -> int:
    with _turn:
        return len(_video(video))


def close_videos() -> None:
    """A Windows share lets nobody replace a file that is open."""
    with _turn:
        while _videos:
            _videos.popitem()[1].close()


def _video(path: Path) -> "Video":
    from embryonode.imaging.video import Video

    status = path.stat()
    key = path, status.st_size, status.st_mtime_ns
    _videos[key] = video = _videos.pop(key, None) or Video(path)
    if len(_videos) > _OPEN_VIDEOS:
        _videos.pop(next(iter(_videos))).close()
    return video
