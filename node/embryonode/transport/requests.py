"""An accepted association's requests, each answered before the next is read."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from embryonode.transport.encoding import StoreRequest, file_head, read_request, stored_command
from embryonode.transport.spool import Spool

if TYPE_CHECKING:
    from embryonode.transport.acceptor import Acceptor

_COMMAND_BYTES = 1 << 12  # A real one is 200.
_IS_COMMAND, _IS_LAST = 1, 2  # PS3.8 section E.2


class Refusal(NamedTuple):
    status: int
    comment: str


class Storage(NamedTuple):
    new_spool: Callable[[bytes], Spool]
    """Takes what precedes the data set in a file."""
    store: Callable[[Spool, str, str], Refusal | None]
    """Takes the object, the calling AE title and the called one."""


@dataclass
class _Request:
    spool: Spool
    answer: Callable[[], None]
    answered_at: float | None = None


class Requests(DIMSEServiceProvider):
    """C-STORE goes to `storage`, and any other request to pynetdicom's service class."""

    def __init__(self, acceptor: "Acceptor", storage: Storage) -> None:
        super().__init__(acceptor)
        self._acceptor, self._storage = acceptor, storage
        self._command = b""
        self._request: _Request | None = None

    @property
    def is_midway(self) -> bool:
        return bool(self._command or self._request)

    def receive_primitive(self, primitive: P_DATA) -> None:
        # The first request can overtake the other thread.
        self._acceptor.agreed.wait(self._acceptor.idle_seconds)
        self.end_if_stopping()
        if self._acceptor.is_dropped:
            return
        try:
            for context_id, fragment in primitive.presentation_data_value_list:
                self._gather(context_id, fragment[0], fragment[1:])
        except Exception:  # Whatever pydicom makes of a command that is not one.
            self._acceptor.drop("protocol")

    def get_msg(self, block: bool = False) -> tuple[None, None]:
        """The other thread has only the association's end to wait for."""
        news = self.dul.to_user_queue
        with news.not_empty:
            news.not_empty.wait_for(lambda: news.queue)
        return None, None

    def end_if_stopping(self) -> None:
        if self._acceptor.stopping.is_set() and not self.is_midway:
            self._acceptor.drop("stopping")

    def forget(self) -> None:
        if self._request:
            self._request.spool.discard()
        self._command, self._request = b"", None

    def _gather(self, context_id: int, control: int, content: bytes) -> None:
        # pynetdicom would join an abandoned object's header to the next one's pixels.
        if bool(control & _IS_COMMAND) == bool(self._request):
            raise ValueError("A message is one command, and then its data set.")
        if self._request:
            self._request.spool.write(content)
            self._carry_on(self._request, is_whole=bool(control & _IS_LAST))
            return
        self._command += content
        if len(self._command) > _COMMAND_BYTES:
            raise ValueError("The command does not end.")
        if control & _IS_LAST:
            self._request, is_whole = self._begin(context_id)
            self._carry_on(self._request, is_whole=is_whole)

    def _carry_on(self, request: _Request, *, is_whole: bool) -> None:
        if request.answered_at:
            if time.monotonic() - request.answered_at > self._acceptor.idle_seconds:
                self._acceptor.drop("endless")
        elif is_whole or request.spool.fault:  # A refusal need not wait (PS3.7 section 9.3.1.3).
            request.answer()
            request.answered_at = time.monotonic()
        if is_whole:
            self.forget()

    def _begin(self, context_id: int) -> tuple[_Request, bool]:
        """And whether the command is all of it."""
        context = self._acceptor.contexts[context_id]
        service = uid_to_service_class(context.abstract_syntax or "")
        if service is StorageServiceClass:
            asked = read_request(self._command)
            head = file_head(asked.sop_class, asked.sop_instance, context.transfer_syntax[0])
            spool = self._storage.new_spool(head)
            return _Request(spool, partial(self._store, context_id, asked, spool)), False

        def serve() -> None:
            request: Any = message.message_to_primitive()
            if not request.is_valid_request:
                raise ValueError("It is no request.")
            service(self.assoc).SCP(request, context)

        message = DIMSEMessage()
        message.data_set = spool = self._storage.new_spool(b"")
        return _Request(spool, serve), message.decode_msg(_whole(context_id, self._command))

    def _store(self, context_id: int, asked: StoreRequest, spool: Spool) -> None:
        titles = self.assoc.requestor.ae_title, self.assoc.acceptor.ae_title
        refusal = self._storage.store(spool, *titles)
        if not self.assoc.is_established:
            return
        if not (refusal or 0 < self.maximum_pdu_size < _COMMAND_BYTES):
            self.dul.send_pdu(_whole(context_id, stored_command(*asked)))
            return
        answer: Any = C_STORE()
        answer.MessageIDBeingRespondedTo = asked.message_id
        answer.AffectedSOPClassUID = asked.sop_class
        answer.AffectedSOPInstanceUID = asked.sop_instance
        answer.Status, answer.ErrorComment = refusal or (0, None)
        self.send_msg(answer, context_id)


def _whole(context_id: int, command: bytes) -> P_DATA:
    data = P_DATA()
    fragment = bytes([_IS_COMMAND | _IS_LAST]) + command
    data.presentation_data_value_list.append((context_id, fragment))
    return data
