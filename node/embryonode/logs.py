"""The log, on standard error. It holds no patient's name or ID.

Reasons can name a patient, so they go to the index, where `embryonode status` reads them.
"""

import errno
import json
import logging
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict, Processor

GATHERED = "_EMBRYONODE_LOG_IS_GATHERED"
"""Set for the processes of `serve`, whose standard error it reads."""
SEPARATOR = "\x1e"
"""RFC 7464: it starts an event, even in the middle of a line that something else is printing."""
_FIRST = ("timestamp", "level", "event")

about = structlog.contextvars.bound_contextvars
"""`with about(embryo=12):` puts that on each line that follows, in a `Worker` too."""
_logfmt = structlog.processors.LogfmtRenderer(key_order=_FIRST)


def configure(level: int = logging.INFO) -> None:
    if GATHERED in os.environ:
        send_to(lambda event: os.write(2, f"{SEPARATOR}{as_json(event)}\n".encode()))
    else:
        _install(logging.StreamHandler(), lambda _, __, event: as_text(event), level)


def level() -> int:
    """This process's, for its children."""
    return logging.getLogger("embryonode").level or logging.INFO


def send_to(receive: Callable[[EventDict], object]) -> None:
    """For `serve`, where a fault's own message would go into a file that is kept."""
    _install(_Formatting(), lambda _, __, event: (receive(event), "")[1], logging.INFO)
    sys.excepthook = lambda _, error, __: _crashed(error)
    threading.excepthook = lambda crash: _crashed(crash.exc_value)
    warnings.showwarning = _warned


def as_json(event: EventDict) -> str:
    return json.dumps({key: event.get(key) for key in _FIRST} | dict(event), default=str)


def as_text(event: EventDict) -> str:
    return _logfmt(None, "", dict(event))


def since(started: float) -> float:
    """The seconds since a reading of `time.monotonic`."""
    return round(time.monotonic() - started, 3)


def origin(error: BaseException) -> str:
    """An exception's type, any code such as ENOSPC, and the lines that led to it. No message."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    places = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    return " ".join(filter(None, (type(error).__name__, code, "at", places)))


class _Formatting(logging.Handler):
    """The formatter's last step has done the writing."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.format(record)
        except OSError:  # A log on a full disk must not fail the work that it describes.
            return


def _install(handler: logging.Handler, last: Processor, level: int) -> None:
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _correlated,
    ]
    structlog.configure(
        processors=[*stamps, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler.setFormatter(ProcessorFormatter(last, foreign_pre_chain=[*stamps, _without_values]))
    # Other libraries' informational lines stay out: httpx's would show a patient search.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("embryonode").setLevel(level)
    # These libraries quote the values that they object to.
    for library in ("pydicom", "pynetdicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=library)


def _correlated(logger: object, method: str, event: EventDict) -> EventDict:
    for subject in ("embryo", "cohort"):
        if number := event.get(subject):
            event.setdefault("correlation_id", f"{subject}-{number}")
    return event


def _without_values(logger: object, method: str, event: EventDict) -> EventDict:
    """A library's line keeps its wording, and loses what was to be filled in."""
    record = event["_record"]
    if not record.name.startswith("embryonode"):
        wording = record.msg if isinstance(record.msg, str) else type(record.msg).__name__
        event.update(event="library message", library=record.name, text=wording.strip())
    if (failure := event.pop("exc_info", None)) and failure[1]:
        event["error"] = origin(failure[1])
    return event


def _crashed(error: BaseException | None) -> None:
    if error and not isinstance(error, SystemExit):
        structlog.get_logger().error("crashed", error=origin(error))


def _warned(message: Any, category: type, filename: str, lineno: int, *_: Any, **__: Any) -> None:
    place = f"{'/'.join(filename.split('/')[-2:])}:{lineno}"
    structlog.get_logger().warning("library warning", category=category.__name__, place=place)
