"""Where a store is."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Place:
    data_dir: Path
    database_url: str | None = field(default=None, repr=False)
    """PostgreSQL's. Without one, the index is a SQLite file in `data_dir`."""

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "index.sqlite"

    @property
    def postgresql_mark(self) -> Path:
        """An empty file, which says that the folder's index is in PostgreSQL."""
        return self.data_dir / "index.postgresql"
