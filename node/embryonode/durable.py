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
    partial = write_hidden(scratch or path.parent, content, mode=mode)
    try:
        partial.replace(path)
    except OSError:
        partial.unlink()
        raise
    flush_names(path.parent)


def write_hidden(folder: Path, content: bytes, *, mode: int = 0o600, wait: bool = True) -> Path:
    """A new file on the disk. Without `wait` it is only on its way there, until `flush`."""
    partial = folder / f".{uuid4().hex}.partial"
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if wait:
            os.fsync(descriptor)
        else:  # Linux starts writing at once, so the files of a batch share one wait for the disk.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError:
        partial.unlink()
        raise
    finally:
        os.close(descriptor)
    return partial


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_names(folder: Path) -> None:
    flush(folder)
