"""C-STORE: an object is handed on as a Part 10 file, and what became of it is its status."""

from collections.abc import Callable
from pathlib import Path

import structlog
from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.dimse_messages import DIMSEMessage

from embryonode import logs
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.transport.acceptor import Acceptor
from embryonode.transport.encoding import file_head
from embryonode.transport.spool import Spool, TooLargeError

log = structlog.get_logger()
Receive = Callable[[bytes | Path, str, str], None]

# PS3.4 table B.2-1
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
FAULT = 0xC211


def store(event: evt.Event, receive: Receive) -> int | Dataset:
    sender, spool = event.assoc.requestor.ae_title, event.request.DataSet  # type: ignore[union-attr]
    assert isinstance(spool, Spool)
    try:
        receive(spool.part10(), sender, event.assoc.acceptor.ae_title)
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
    return SUCCESS


def head_of(message: DIMSEMessage, acceptor: Acceptor) -> bytes:
    command, [syntax] = message.command_set, acceptor.contexts[message.context_id].transfer_syntax
    return file_head(str(command.AffectedSOPClassUID), str(command.AffectedSOPInstanceUID), syntax)


def _refusal(status: int, comment: str, **fields: str) -> Dataset:
    """The comment can quote a header, so it is for the sender alone."""
    log.warning("object refused", status=f"{status:04X}", **fields)
    answer = Dataset()
    answer.Status = status
    # An LO in the default repertoire (PS3.7 table E.1-1).
    answer.ErrorComment = comment.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return answer
