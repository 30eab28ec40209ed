"""The Storage Commitment Push Model (PS3.4 annex J), as its user."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import evt
from pynetdicom.association import Association

PUSH_MODEL = UID("1.2.840.10008.1.20.1")
_WELL_KNOWN_INSTANCE = UID("1.2.840.10008.1.20.1.1")
_REQUEST = 1
_LOOKS, _LOOK_SECONDS = 20, 0.05
"""How long the association is kept for an answer. After that, the PACS must open one of its own."""
_REASONS = {  # PS3.3 C.14.1.1
    0x0110: "processing failure",
    0x0112: "no such object",
    0x0119: "class and instance conflict",
    0x0122: "class not supported",
    0x0131: "duplicate transaction",
    0x0213: "resource limitation",
}


class Result(NamedTuple):
    transaction_uid: str
    committed: frozenset[str]
    why_not: str
    """What to say of any instance that was asked about, and is not among those."""


def read_result(information: Dataset) -> Result:
    failed = information.get("FailedSOPSequence") or []
    kept, lost = (
        frozenset(str(each.get("ReferencedSOPInstanceUID")) for each in items)
        for items in (information.get("ReferencedSOPSequence") or [], failed)
    )
    reasons = {_REASONS.get(each.get("FailureReason"), "no known reason") for each in failed}
    why = ", ".join(sorted(reasons)) or "its answer leaves it out"
    why_not = f"The PACS stored it, but does not commit to keeping it: {why}."
    return Result(str(information.get("TransactionUID")), kept - lost, why_not)


def request(
    association: Association,
    transaction_uid: str,
    stored: Sequence[Dataset],
    *,
    on_result: Callable[[Result], object],
    is_answered: Callable[[], bool],
) -> Dataset:
    """Returns the status of the request. `is_answered` may know of an answer by another way."""
    began, handled, acknowledged = threading.Event(), threading.Event(), threading.Event()

    def on_report(event: evt.Event) -> tuple[int, None]:
        began.set()
        try:
            on_result(read_result(event.event_information))
        finally:
            handled.set()
        return 0, None

    association.bind(evt.EVT_N_EVENT_REPORT, on_report)
    # pynetdicom acknowledges from a thread of its own, and a release must not overtake that.
    association.bind(evt.EVT_PDU_SENT, lambda _: acknowledged.set() if handled.is_set() else None)
    action = Dataset()
    action.TransactionUID = transaction_uid
    action.ReferencedSOPSequence = list(map(_reference, stored))
    status, _ = association.send_n_action(action, _REQUEST, PUSH_MODEL, _WELL_KNOWN_INSTANCE)
    for _look in range(_LOOKS if status.get("Status") == 0 else 0):
        if acknowledged.wait(_LOOK_SECONDS) or (is_answered() and not began.is_set()):
            break
    return status


def _reference(dataset: Dataset) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = dataset.SOPClassUID
    item.ReferencedSOPInstanceUID = dataset.SOPInstanceUID
    return item
