"""When a camera says that it took a picture."""

from datetime import datetime
from pathlib import Path

import PIL.Image
from PIL.ExifTags import IFD, Base


def shown_in_exif(path: Path) -> datetime | None:
    """With its offset from UTC, if it states one. An editor rewrites every time but this one."""
    try:
        with PIL.Image.open(path, formats=("JPEG", "PNG", "TIFF")) as picture:
            tags = picture.getexif().get_ifd(IFD.Exif)
        shown = str(tags[Base.DateTimeOriginal]).strip("\0 ").replace(":", "-", 2)
        offset = str(tags.get(Base.OffsetTimeOriginal, "")).strip("\0 :")
        return datetime.fromisoformat(shown + offset) if shown.startswith("20") else None
    except Exception:  # Pillow's parsers share no exception type.
        return None
