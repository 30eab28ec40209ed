"""C-STORE: an object is handed on as a Part 10 file, and what became of it is its status."""

from collections.abc import Callable
from pathlib import Path

import structlog

from embryonode import logs
from embryonode.intake.refusals import (
    CANNOT_UNDERSTAND,
    OUT_OF_RESOURCES,
    NotForAnalysisError,
    UnreadableObjectError,
)
from embryonode.transport.requests import Refusal
from embryonode.transport.spool import Spool, TooLargeError

log = structlog.get_logger()
Receive = Callable[[bytes | Path, str, str], None]

FAULT = 0xC211  # As pynetdicom answers when a handler fails.


def store(receive: Receive, spool: Spool, sender: str, called_ae: str) -> Refusal | None:
    try:
        receive(spool.part10(), sender, called_ae)
    except NotForAnalysisError:
        log.info("object ignored", sender=sender)
    except TooLargeError as error:  # Not "out of resources", which a sender would retry.
        return _refusal(CANNOT_UNDERSTAND, str(error), sender=sender, reason="size")
    except UnreadableObjectError as error:
        return _refusal(CANNOT_UNDERSTAND, str(error), sender=sender, reason="unreadable")
    except OSError as error:
        cause = str(error.strerror)
        comment = f"It cannot be stored: {cause}."
        return _refusal(OUT_OF_RESOURCES, comment, sender=sender, reason="storage", detail=cause)
    except Exception as error:
        comment = "The node has a fault. See its log."
        return _refusal(FAULT, comment, sender=sender, reason="fault", error=logs.origin(error))
    return None


def _refusal(status: int, comment: str, **fields: str) -> Refusal:
    """The comment can quote a header, so it is for the sender alone."""
    log.warning("object refused", status=f"{status:04X}", **fields)
    # An LO in the default repertoire (PS3.7 table E.1-1).
    return Refusal(status, comment.encode("ascii", "replace").decode().replace("\\", "/")[:64])
