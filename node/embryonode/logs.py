"""The log, on standard error. It holds no patient's name or ID.

Reasons can name a patient, so they go to the index, where `embryonode status` reads them.
"""

import logging
import traceback
import warnings

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import Processor


def configure(level: int = logging.INFO) -> None:
    stamps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    structlog.configure(
        processors=[*stamps, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    renderer = structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"])
    handler.setFormatter(ProcessorFormatter(renderer, foreign_pre_chain=stamps))
    # Other libraries' informational lines stay out: httpx's would show a patient search.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("embryonode").setLevel(level)
    # These libraries quote the values that they object to.
    for library in ("pydicom", "pynetdicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=library)


def origin(error: BaseException) -> str:
    """An exception's type and the lines that led to it, without its message."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    places = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"
