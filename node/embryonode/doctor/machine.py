"""The data folder, the index, the ports, the clock and the folders that the node reads."""

import errno
import os
import socket
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from embryonode.config import Config
from embryonode.doctor.checks import Check, UnwellError
from embryonode.intake.profiles import load_profiles
from embryonode.store.folder import visit
from embryonode.store.roles import Role
from embryonode.store.running.backlog import backlog, disk

_AS_THE_NODE = "Run `doctor` as the node's user."
_LOW = 2
"""Less room than this many times the floor earns a warning."""


def checks(config: Config, roles: Collection[Role]) -> Iterator[Check]:
    yield Check(
        "data folder",
        partial(_data_folder, config.data_dir),
        f"Give the folder to the node's user, or set another `data_dir`. {_AS_THE_NODE}",
    )
    yield Check("disk", partial(_disk, config), "Check that `data_dir` is mounted.")
    yield Check(
        "database",
        partial(_database, config),
        "Check that PostgreSQL is running, and the host, user and password in `database_url`."
        if config.database_url or config.database_url_file
        else f"{_AS_THE_NODE} If the index is damaged, use `embryonode restore`.",
    )
    yield from _ports(config, roles)
    yield Check("time zone", partial(_time_zone, config), "Set `time_zone`.")
    yield Check("profiles", partial(_profiles, config), "Correct the file, or `profiles_dir`.")
    for watch in config.watch if Role.INTAKE in roles else ():
        remedy = "Mount the share, let the node's user read it, or correct its `path`."
        yield Check(f"watched folder {watch.name}", partial(_readable, watch.path), remedy)


def _nearest(folder: Path) -> Path:
    return next(each for each in (folder, *folder.absolute().parents) if each.exists())


def _data_folder(folder: Path) -> str:
    with TemporaryFile(dir=_nearest(folder)) as file:
        os.fsync(file.fileno())
    if not folder.exists():
        return f"`serve` will create {folder}."
    inside = {path: path.stat() for path in sorted(folder.iterdir()) if path.name != "lost+found"}
    for path, found in inside.items():
        if found.st_uid != os.geteuid():
            raise UnwellError(
                f"{path} belongs to another user.",
                f"{_AS_THE_NODE} If this is that user, run `chown -R {os.geteuid()} {folder}`.",
            )
    remedy = f"Run `chmod -R go= {folder}`."
    exposed = [path for path, found in inside.items() if found.st_mode & 0o077]
    if exposed and folder.stat().st_mode & 0o011:
        raise UnwellError(f"Other users have access to {exposed[0]}.", remedy)
    if folder.stat().st_mode & 0o022:
        raise UnwellError(f"Other users can replace what is in {folder}.", remedy)
    return f"{folder} is writable, and what it holds is private."


def _disk(config: Config) -> str:
    found = disk(_nearest(config.data_dir), config.storage.min_free_megabytes)
    remedy = "Make room, set `storage.keep_images_days`, or lower `storage.min_free_megabytes`."
    if found.is_full:
        raise UnwellError(found.shortage, remedy)
    if found.free_bytes < _LOW * found.floor_bytes:
        detail = f"{found.room}, and images are refused below {found.floor_bytes >> 20:,} MB."
        raise UnwellError(detail, remedy, "warning")
    return f"{found.room}."


def _database(config: Config) -> str:
    kind = "PostgreSQL" if config.place.database_url else "SQLite"
    with visit(config.place) as store:
        if store is None:
            return f"{kind}. `serve` will create the tables."
        with store.index.reading() as connection:
            work = backlog(connection)
        running = len(store.nodes.alive())
    queues = (work.analyses, work.summaries, work.pictures, *work.destinations.values())
    if stuck := sum(each.held + each.failed for each in queues):
        remedy = "`embryonode status` gives the reasons, and `embryonode retry` tries again."
        raise UnwellError(f"{kind} answers. Held or failed work: {stuck}.", remedy, "warning")
    return f"{kind}, with current tables. Running nodes: {running}."


def _ports(config: Config, roles: Collection[Role]) -> Iterator[Check]:
    tables = {"dicom": Role.INTAKE, "web": Role.WEB, "monitoring": None}
    earlier: dict[str, tuple[str, int]] = {}
    for name, role in tables.items():
        table = getattr(config, name)
        for key, port in table if role in (None, *roles) else ():
            if key.endswith("port") and port:
                address = str(table.host), port
                rival = next((other for other, it in earlier.items() if it == address), None)
                earlier[f"{name}.{key}"] = address
                remedy = f"Stop what has that port, or set another `{name}.{key}` or `{name}.host`."
                yield Check(f"{name}.{key}", partial(_port, config, address, role, rival), remedy)


def _port(config: Config, address: tuple[str, int], role: Role | None, rival: str | None) -> str:
    host, port = address
    if rival:
        raise UnwellError(f"{port} is `{rival}` too.", "Give each a port of its own.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server(address, family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE and _runs_here(config, role):
            return f"{host}:{port} is in use, and this node is running."
        raise OSError(error.errno, os.strerror(error.errno or 0), f"{host}:{port}") from None
    return f"{host}:{port} is free."


def _runs_here(config: Config, role: Role | None) -> bool:
    with visit(config.place) as store:
        nodes = store.nodes.alive() if store else []
    here = (each for each in nodes if socket.gethostname().startswith(each.name))
    return any(role in (None, *each.roles) for each in here)


def _time_zone(config: Config) -> str:
    now = datetime.now(config.time_zone)
    detail = f"{config.time_zone}, where it is {now:%Y-%m-%d %H:%M}."
    if "time_zone" not in config.model_fields_set and now.tzname() == "UTC":
        raise UnwellError(
            f"It is the machine's: {detail} Image times that state no zone are read in it.",
            'Set `time_zone` to the laboratory\'s, such as "Europe/Paris".',
            "warning",
        )
    return detail


def _profiles(config: Config) -> str:
    names = dict.fromkeys(each.name for each in load_profiles(config.profiles_dir).in_order)
    return f"{', '.join(names)}."


def _readable(folder: Path) -> str:
    with os.scandir(folder) as entries:
        if next(entries, None) is None:
            remedy = "If it is a share, check that it is mounted."
            raise UnwellError(f"{folder} is empty.", remedy, "warning")
    return f"{folder} is readable."
