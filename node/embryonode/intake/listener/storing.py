"""C-STORE: an object is handed on as a Part 10 file, and what became of it is its status."""

import struct
from collections.abc import Callable
from pathlib import Path

import structlog
from pydicom import Dataset
from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID, evt
from pynetdicom.dimse_messages import DIMSEMessage

from embryonode import logs
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.transport.acceptor import Acceptor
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
        comment = f"It cannot be stored: {error.strerror}."
        return _refusal(OUT_OF_RESOURCES, comment, sender=sender, reason="storage")
    except Exception as error:
        comment = "The node has a fault. See its log."
        return _refusal(FAULT, comment, sender=sender, reason="fault", error=logs.origin(error))
    return SUCCESS


def file_head(message: DIMSEMessage, acceptor: Acceptor) -> bytes:
    """PS3.10 section 7.1. pydicom takes longer over these five elements than the disk does."""
    command = message.command_set
    uids = {
        0x02: command.AffectedSOPClassUID,
        0x03: command.AffectedSOPInstanceUID,
        0x10: acceptor.contexts[message.context_id].transfer_syntax[0],
        0x12: PYNETDICOM_IMPLEMENTATION_UID,
    }
    group = struct.pack("<HH2s2xI2s", 2, 1, b"OB", 2, b"\0\1")
    for element, uid in uids.items():
        value = str(uid).encode("ascii", "replace")
        value += b"\0" * (len(value) % 2)
        group += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
    return struct.pack("<128x4sHH2sHI", b"DICM", 2, 0, b"UL", 4, len(group)) + group


def _refusal(status: int, comment: str, **fields: str) -> Dataset:
    log.warning("object refused", status=f"{status:04X}", detail=comment, **fields)
    answer = Dataset()
    answer.Status = status
    # An LO in the default repertoire (PS3.7 table E.1-1).
    answer.ErrorComment = comment.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return answer
