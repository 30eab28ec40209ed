"""Copies a store as it is at one moment, while its node carries on."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from embryonode.domain.attachments import Attachment
from embryonode.durable import flush_names, write_durably
from embryonode.errors import EmbryonodeError
from embryonode.progress import Progress, silent
from embryonode.store.database.index import Index
from embryonode.store.folder import Store
from embryonode.store.keeping import schema
from embryonode.store.keeping.anonymity import ERASED
from embryonode.store.keeping.archive import LISTING, Archive, Listed, Manifest, sha256_of
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.keeping.mentions import file_is_of
from embryonode.store.learnt.candidates import folder_of
from embryonode.store.people.audit import Action, Actor, AuditTrail
from embryonode.store.place import Place
from embryonode.store.received.content import fingerprint_of
from embryonode.store.tables import attachments, objects
from embryonode.store.tables.accounts import audit
from embryonode.store.tables.learning import CandidateState, candidates

_LOCK, _SCRATCH = "backup.lock", "unfinished"


@dataclass
class BackedUp:
    listed: list[Listed] = field(default_factory=list)
    copied: int = 0
    """The others were there from the last time."""
    missing: list[Path] = field(default_factory=list)
    """Files that the index names, but the data folder has lost or damaged."""


def back_up(store: Store, folder: Path, by: Actor, progress: Progress = silent) -> BackedUp:
    """Call it with the turn held. An earlier backup there stays whole until this one is."""
    archive = _prepared(folder, store.place.data_dir)
    try:
        with FileLock(folder / _LOCK, mode=0o600, timeout=0):
            done = _back_up(store, archive, by, progress)
    except Timeout:
        raise EmbryonodeError(f"Another backup is being written to {folder}.") from None
    AuditTrail(store.index).add(by.did(Action.BACKED_UP, detail=f"files {len(done.listed)}"))
    return done


def _prepared(folder: Path, data_dir: Path) -> Archive:
    if folder.resolve().is_relative_to(data_dir.resolve()):
        raise EmbryonodeError(f"{folder} is in the data folder. Name one on another disk.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {each.name for each in folder.iterdir()} - {"lost+found"}
    archive = Archive(folder)
    if names and not (folder / _SCRATCH).is_dir() and not archive.manifest_file.exists():
        raise EmbryonodeError(f"{folder} holds other files. Name a new or empty folder.")
    folder.chmod(0o700)
    (folder / _SCRATCH).mkdir(mode=0o700, exist_ok=True)
    return archive


def _back_up(store: Store, archive: Archive, by: Actor, progress: Progress) -> BackedUp:
    earlier, scratch = _earlier(store, archive), Place(archive.folder / _SCRATCH)
    for partial in scratch.data_dir.iterdir():
        partial.unlink()
    with closing(Index(scratch)) as index:
        index.migrate()
        with store.index.reading() as source, index.writing() as target:
            schema.copy(source, target)
        with index.reading() as connection:
            paths = list(_files(connection, store))
            newest = sa.select(audit.c.id, audit.c.at).order_by(audit.c.id.desc()).limit(1)
            last_audited = connection.execute(newest).first()
    done = BackedUp()
    archive.files_dir.mkdir(mode=0o700, exist_ok=True)
    for number, path in enumerate(paths):
        progress("Copying", number, len(paths))
        _copy(path, str(path.relative_to(store.place.data_dir)), archive, earlier, done)
    flush_names(archive.files_dir)
    manifest = Manifest(
        node_version=version("embryonode"),
        made_at=by.at,
        index_sha256=_seal(scratch.sqlite_file, done.listed, archive),
        files=len(done.listed),
        size_bytes=sum(each.size_bytes for each in done.listed),
        last_audited=last_audited and (last_audited.id, last_audited.at),
    )
    content = manifest.model_dump_json(indent=2).encode()
    write_durably(archive.manifest_file, content, scratch=scratch.data_dir)
    needed = {archive.index(manifest.index_sha256), *(archive.file(e.sha256) for e in done.listed)}
    for path in (*archive.folder.glob("index-*.sqlite"), *archive.files_dir.glob("*/*")):
        if path not in needed:
            path.unlink()
    shutil.rmtree(scratch.data_dir)
    return done


def _earlier(store: Store, archive: Archive) -> dict[str, Listed]:
    if not archive.manifest_file.exists():
        return {}
    manifest = archive.manifest()
    # After a disk is lost, the nightly job must not put the new, empty store in the backup's place.
    if manifest.last_audited:
        number, at = manifest.last_audited
        with store.index.reading() as connection:
            if connection.scalar(sa.select(audit.c.at).filter_by(id=number)) != at:
                raise EmbryonodeError(
                    f"{archive.folder} holds a backup of another store, or of more than this one "
                    "has. Restore it, or name another folder."
                )
    return {each.path: each for each in archive.listing(manifest)}


def _files(connection: sa.Connection, store: Store) -> Iterator[Path]:
    data_dir = store.place.data_dir
    for fingerprint in connection.scalars(sa.select(objects.c.fingerprint).where(~IS_EXPIRED)):
        yield store.files.path(fingerprint)
    for document in connection.scalars(sa.select(attachments.c.document)):
        yield store.files.attachment_path(Attachment.model_validate_json(document))
    ready = connection.scalars(sa.select(candidates.c.id).filter_by(state=CandidateState.READY))
    models = (data_dir / folder_of(data_dir, n).relative_to(data_dir.absolute()) for n in ready)
    for folder in (data_dir / "guidelines", *models):
        yield from (each for each in sorted(folder.rglob("[!.]*")) if each.is_file())


def _copy(
    path: Path, name: str, archive: Archive, earlier: dict[str, Listed], done: BackedUp
) -> None:
    known = earlier.get(name)
    known = known if known and _size(archive.file(known.sha256)) == known.size_bytes else None
    try:
        status = path.stat()
        if known and (status.st_size, status.st_mtime_ns) == known[2:]:
            done.listed.append(known)
            return
        content = path.read_bytes()
    except FileNotFoundError:
        content = None
    if content is None or _is_damaged(path, content):
        done.missing.append(path)
        if known or content is None:
            done.listed += [known] if known else []  # It may be the only sound copy now.
            return
    sha256 = hashlib.sha256(content).hexdigest()
    if sha256_of(copy := archive.file(sha256)) != sha256:
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        write_durably(copy, content, scratch=archive.folder / _SCRATCH)
        done.copied += 1
    done.listed.append(Listed(name, sha256, len(content), status.st_mtime_ns))


def _is_damaged(path: Path, content: bytes) -> bool:
    """An object is named by its content, unless an erasure has rewritten it."""
    is_changed = path.suffix == ".dcm" and fingerprint_of(content) != path.stem
    return is_changed and not file_is_of(path, ERASED, None)


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _seal(index: Path, listed: list[Listed], archive: Archive) -> str:
    """Make the index one file that lists the others, and put it in its place."""
    with closing(sqlite3.connect(index)) as database, database:
        database.execute("PRAGMA journal_mode = DELETE")
        database.execute(LISTING)
        database.executemany("INSERT INTO backup_files VALUES (?, ?, ?, ?)", listed)
    sha256 = sha256_of(index)
    assert sha256
    index.replace(archive.index(sha256))
    flush_names(archive.folder)
    return sha256
