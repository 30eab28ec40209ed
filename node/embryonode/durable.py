"""Writing a file so that, after a power cut, it is either whole or absent."""

import os
import tempfile
from pathlib import Path


def write_durably(path: Path, content: bytes, *, scratch: Path | None = None) -> None:
    """Return once an owner-only file and its name are on the disk.

    It is written under a hidden name in `scratch`, by default its own folder.
    """
    descriptor, partial = tempfile.mkstemp(".partial", ".", scratch or path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    except OSError:
        Path(partial).unlink()
        raise
    flush_names(path.parent)


def flush_names(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
