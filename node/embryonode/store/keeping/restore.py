"""Makes a store from a backup, on either database and with today's tables."""

import hashlib
import os
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from embryonode.durable import flush_names, write_durably
from embryonode.errors import EmbryonodeError
from embryonode.progress import Progress, silent
from embryonode.store.database.index import Index
from embryonode.store.folder import Store, own
from embryonode.store.keeping import schema
from embryonode.store.keeping.archive import Archive, Listed, Manifest, sha256_of
from embryonode.store.keeping.turn import turn
from embryonode.store.people import audit
from embryonode.store.people.audit import Action, Actor
from embryonode.store.place import Place


def check(folder: Path, progress: Progress = silent) -> Manifest:
    """Raises `EmbryonodeError` unless every file is as it was written."""
    archive = Archive(folder)
    manifest, damaged = archive.manifest(), []
    for number, each in enumerate(archive.listing(manifest)):
        progress("Checking", number, manifest.files)
        if sha256_of(archive.file(each.sha256)) != each.sha256:
            damaged.append(each)
    if damaged:
        raise _damage(archive, damaged)
    return manifest


def restore(folder: Path, place: Place, by: Actor, progress: Progress = silent) -> Manifest:
    """The index is filled last and all at once. One that is cut short leaves it empty."""
    archive = Archive(folder)
    manifest = archive.manifest()
    with own(place) as store, turn(place.data_dir):
        with store.index.reading() as connection:
            _refuse_unless_empty(store, connection)
        with TemporaryDirectory(dir=store.files.incoming) as scratch:
            copy = Place(Path(scratch))
            shutil.copyfile(archive.index(manifest.index_sha256), copy.sqlite_file)
            with closing(Index(copy)) as index:
                index.migrate()
                for number, each in enumerate(archive.listing(manifest)):
                    progress("Restoring", number, manifest.files)
                    _put(archive, each, store)
                flush_names(place.data_dir)
                detail = f"the backup of {manifest.made_at:%Y-%m-%d %H:%M:%S %Z}"
                with index.reading() as source, store.index.writing() as target:
                    _refuse_unless_empty(store, target)  # A service may have started meanwhile.
                    schema.copy(source, target)
                    audit.record(target, by.did(Action.RESTORED, detail=detail))
    return manifest


def _refuse_unless_empty(store: Store, connection: sa.Connection) -> None:
    if store.place.database_url and any(each.roles for each in store.nodes.alive()):
        raise EmbryonodeError(f"Nodes are running on {store.index.name}. Stop them first.")
    if not schema.is_empty(connection):
        raise EmbryonodeError(
            f"There is a store in {store.index.name}, and it is never overwritten. Set "
            "data_dir to a new folder and, with PostgreSQL, name an empty database."
        )


def _put(archive: Archive, listed: Listed, store: Store) -> None:
    data_dir, source = store.place.data_dir.resolve(), archive.file(listed.sha256)
    path = (data_dir / listed.path).resolve()
    content = source.read_bytes() if source.exists() else None
    is_whole = content is not None and hashlib.sha256(content).hexdigest() == listed.sha256
    if content is None or not is_whole or not path.is_relative_to(data_dir):
        raise _damage(archive, [listed])
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700)
            flush_names(folder.parent)
    write_durably(path, content, scratch=store.files.incoming)
    os.utime(path, ns=(listed.modified_ns,) * 2)  # So the next backup knows it again.


def _damage(archive: Archive, damaged: list[Listed]) -> EmbryonodeError:
    paths = "".join(f"\n  {archive.file(each.sha256)}" for each in damaged[:20])
    return EmbryonodeError(
        f"The backup has damaged or missing files: {len(damaged)}. Use another backup or, if the "
        f"store still exists, delete these and back it up again.{paths}"
    )
