"""The DICOM port, joined to the store."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import structlog
from pydicom.uid import UID

from embryonode.config import Config
from embryonode.imaging.dicom.frames import TRANSFER_SYNTAXES
from embryonode.intake.listener import Admission, Limits, Listener
from embryonode.intake.listener.decoders import broken_decoders
from embryonode.intake.listener.processes import Processes
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.arriving.committing import Committing
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.store.folder import Store
from embryonode.transport.accepting import bound_socket
from embryonode.transport.spool import SpoolFolder
from embryonode.transport.tls import server_context

log = structlog.get_logger()
_EXIT_SECONDS = 3


@contextmanager
def listening(
    config: Config, store: Store, clock: Clock, ready: threading.Event | None = None
) -> Iterator[int]:
    """Gives the port that is bound. `ready` is set while somebody answers on it."""
    dicom, ready = config.dicom, ready or threading.Event()
    syntaxes = _decodable_syntaxes()
    listener = _listener(config, store, clock, syntaxes)  # A bad profile or key is found here.
    count = dicom.process_count if clock is system_clock else 0  # No other clock is shared.
    with bound_socket(str(dicom.host), dicom.port) as port, ExitStack() as stack:
        number = port.getsockname()[1]
        if count:
            make = partial(_listener_apart, config, syntaxes)
            processes = Processes(
                make, port, ready, SpoolFolder(store.files.incoming).discard_left_by
            )
            stack.enter_context(processes.running(count, dicom.drain_seconds + _EXIT_SECONDS))
        else:
            listener.start(port)
            stack.callback(listener.stop)
            ready.set()
            stack.callback(ready.clear)
        where = {"host": str(dicom.host), "port": number, "tls": bool(listener.tls)}
        log.info("listening", ae_title=dicom.ae_title, **where, processes=count)
        yield number


def _decodable_syntaxes() -> list[UID]:
    broken = broken_decoders()
    for syntax, fault in broken.items():
        log.error("syntax not offered", syntax=syntax.name, detail=fault)
    return [syntax for syntax in TRANSFER_SYNTAXES if syntax not in broken]


@contextmanager
def _listener_apart(config: Config, syntaxes: Sequence[UID]) -> Iterator[Listener]:
    with closing(Store(config.place)) as store:
        yield _listener(config, store, system_clock, syntaxes)


def _listener(config: Config, store: Store, clock: Clock, syntaxes: Sequence[UID]) -> Listener:
    dicom = config.dicom
    archives = [each.ae_title.strip() for each in config.destinations if each.kind == "dicom"]
    receiving = Receiving(config, store, load_profiles(config.profiles_dir), clock)
    return Listener(
        dicom.ae_title,
        str(dicom.host),
        dicom.port,
        receiving.receive,
        admission=Admission(dicom.admits, config.ae_titles, archives),
        limits=Limits(
            associations=dicom.max_associations,
            object_bytes=dicom.max_object_megabytes << 20,
            idle_seconds=dicom.idle_seconds,
            drain_seconds=dicom.drain_seconds,
        ),
        syntaxes=syntaxes,
        tls=server_context(dicom) if dicom.tls_certificate else None,
        spool=receiving.spool_folder,
        on_commitment=Committing(store, clock) if archives else None,
    )
