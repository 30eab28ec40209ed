"""An EmbryoScope's .pdb file, which is a SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_MAX_IMAGE_BYTES = 64 << 20


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Raises `ValueError` for a file that is no such database."""
    # A reader that is merely read-only takes locks, which would stall the incubator, and may
    # leave files of its own beside the laboratory's.
    address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_IMAGE_BYTES)
            database.text_factory = lambda text: text.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise ValueError(f"it is damaged, or no EmbryoScope file ({error})") from error


def read_row(path: Path, row: int) -> bytes:
    with opened(path) as database, database.blobopen("IMAGES", "Image", row, readonly=True) as blob:
        return blob.read(_MAX_IMAGE_BYTES)
