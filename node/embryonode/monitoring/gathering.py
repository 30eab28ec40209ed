"""One log from all the processes of `serve`.

Standard error becomes a pipe, which every process inherits and this one reads. So each event is
counted in one place, and what native code or a plugin prints becomes an event too.
"""

import faulthandler
import json
import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import structlog
from structlog.typing import EventDict

from embryonode import logs
from embryonode.config.monitoring import MonitoringSettings

log = structlog.get_logger()
LONGEST_LINE = 16384
_LEVELS = logging.getLevelNamesMapping()
_END = f"{logs.SEPARATOR}{secrets.token_hex()}"


def is_text(settings: MonitoringSettings) -> bool:
    """Ask before the log is gathered, or after."""
    return settings.log_format == "text" or (settings.log_format == "auto" and os.isatty(2))


def log_writer(settings: MonitoringSettings, descriptor: int = 2) -> Callable[[EventDict], None]:
    render = logs.as_text if is_text(settings) else logs.as_json
    least = _LEVELS[settings.log_level.upper()]

    def write(event: EventDict) -> None:
        if _LEVELS.get(str(event.get("level")).upper(), least) >= least:
            with suppress(OSError):  # The pipe must be emptied, even if the log's disk is full.
                os.write(descriptor, f"{render(event)}\n".encode(errors="backslashreplace"))

    return write


@contextmanager
def gathered_log(
    settings: MonitoringSettings, count: Callable[[EventDict], None]
) -> Iterator[None]:
    real = os.dup(2)
    write = log_writer(settings, real)

    def receive(event: EventDict) -> None:
        count(event)
        write(event)

    reading, writing = os.pipe()
    reader = threading.Thread(
        target=_read, args=[os.fdopen(reading, "rb"), receive], name="log", daemon=True
    )
    logs.send_to(receive)
    reader.start()
    faulthandler.enable(real)  # Nobody would be left to read this process's last words.
    os.environ[logs.GATHERED] = "1"
    os.dup2(writing, 2)
    try:
        yield
    finally:
        os.dup2(real, 2)
        del os.environ[logs.GATHERED]
        # The pipe itself does not end: multiprocessing's resource tracker outlives this process.
        os.write(writing, f"{_END}\n".encode())
        reader.join()
        os.close(writing)


def _read(pipe: BinaryIO, receive: Callable[[EventDict], None]) -> None:
    with pipe:
        while line := pipe.readline(LONGEST_LINE).decode(errors="replace"):
            printed, separator, rest = line.rstrip().partition(logs.SEPARATOR)
            if printed.strip():
                log.warning("printed", text=printed)
            if separator + rest == _END:
                return
            if separator:
                try:
                    receive(dict(json.loads(rest)))
                except Exception:  # If this thread ended, every process would lose its log.
                    log.warning("printed", text=rest)
