"""Writing a file so that, after a power cut, it is either whole or absent."""

import os
from pathlib import Path
from uuid import uuid4


def write_durably(
    path: Path, content: bytes, *, scratch: Path | None = None, mode: int = 0o600
) -> None:
    """Return once the file and its name are on the disk. The umask applies to `mode`.

    It is written under a hidden name in `scratch`, by default its own folder.
    """
    partial = (scratch or path.parent) / f".{uuid4().hex}.partial"
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        partial.replace(path)
    except OSError:
        partial.unlink()
        raise
    flush_names(path.parent)


def flush_names(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
