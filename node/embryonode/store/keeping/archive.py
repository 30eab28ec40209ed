"""A backup's folder. Nothing in it is ever changed but the manifest, which makes it whole.

backup.json        the manifest, written last
index-HASH.sqlite  the index, with a further table that lists the files
files/HA/HASH      each file, named by its SHA-256
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AwareDatetime, Field, ValidationError

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Frozen

LISTING = "CREATE TABLE backup_files (path PRIMARY KEY, sha256, size_bytes, modified_ns)"


class Manifest(Frozen):
    format: Literal[1] = 1
    node_version: str
    made_at: AwareDatetime
    index_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    files: int
    size_bytes: int
    last_audited: tuple[int, AwareDatetime] | None
    """The number and time of the newest audit entry, by which its store is known again."""


class Listed(NamedTuple):
    path: str
    """In the data folder."""
    sha256: str
    size_bytes: int
    modified_ns: int


@dataclass(frozen=True)
class Archive:
    folder: Path

    @property
    def manifest_file(self) -> Path:
        return self.folder / "backup.json"

    @property
    def files_dir(self) -> Path:
        return self.folder / "files"

    def file(self, sha256: str) -> Path:
        return self.files_dir / sha256[:2] / sha256

    def index(self, sha256: str) -> Path:
        return self.folder / f"index-{sha256[:16]}.sqlite"

    def manifest(self) -> Manifest:
        """Of a whole backup, whose index is as it was written."""
        try:
            manifest = Manifest.model_validate_json(self.manifest_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise EmbryonodeError(
                f"{self.folder} holds no whole backup: it has no {self.manifest_file.name}. Name "
                "the folder that `embryonode backup` wrote and finished."
            ) from None
        except ValidationError:
            raise EmbryonodeError(
                f"{self.manifest_file} is damaged, or a later version of embryonode wrote it."
            ) from None
        if sha256_of(index := self.index(manifest.index_sha256)) != manifest.index_sha256:
            raise EmbryonodeError(f"{index} is damaged or missing. Use another backup.")
        return manifest

    def listing(self, manifest: Manifest) -> Iterator[Listed]:
        uri = f"{self.index(manifest.index_sha256).absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            yield from map(Listed._make, database.execute("SELECT * FROM backup_files"))


def sha256_of(path: Path) -> str | None:
    """None if it is missing."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
