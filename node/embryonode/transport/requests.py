"""An accepted association's requests, each answered before the next is read."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.sop_class import uid_to_service_class

from embryonode.transport.encoding import stored_command
from embryonode.transport.spool import Spool

if TYPE_CHECKING:
    from embryonode.transport.acceptor import Acceptor

_COMMAND_BYTES = 1 << 12  # A real one is 200.
_IS_COMMAND, _IS_LAST = 1, 2  # PS3.8 section E.2

NewSpool = Callable[[DIMSEMessage, "Acceptor"], Spool]


class Requests(DIMSEServiceProvider):
    """Hands each request to its service class, with its data set in a `Spool`."""

    def __init__(self, acceptor: "Acceptor", new_spool: NewSpool) -> None:
        super().__init__(acceptor)
        self._acceptor, self._new_spool = acceptor, new_spool
        self._spool: Spool
        self._command_bytes, self._has_command = 0, False
        self._refused_at: float | None = None

    def receive_primitive(self, primitive: P_DATA) -> None:
        # The first request can overtake the other thread.
        self._acceptor.agreed.wait(self._acceptor.idle_seconds)
        self.end_if_stopping()
        if self._acceptor.is_dropped:
            return
        try:
            self._gather(primitive)
        except Exception:  # Whatever pydicom makes of a command that is not one.
            self._acceptor.drop("protocol")

    def send_msg(self, primitive: Any, context_id: int) -> None:
        is_stored = isinstance(primitive, C_STORE) and primitive.Status == 0
        if not is_stored or 0 < self.maximum_pdu_size < _COMMAND_BYTES:
            super().send_msg(primitive, context_id)
            return
        uids = primitive.AffectedSOPClassUID, primitive.AffectedSOPInstanceUID
        command = stored_command(primitive.MessageIDBeingRespondedTo, *uids)
        data = P_DATA()
        fragment = bytes([_IS_COMMAND | _IS_LAST]) + command
        data.presentation_data_value_list.append((context_id, fragment))
        self.dul.send_pdu(data)

    def get_msg(self, block: bool = False) -> tuple[None, None]:
        """The other thread has only the association's end to wait for."""
        news = self.dul.to_user_queue
        with news.not_empty:
            news.not_empty.wait_for(lambda: news.queue)
        return None, None

    def end_if_stopping(self) -> None:
        if self._acceptor.stopping.is_set() and not self.message:
            self._acceptor.drop("stopping")

    def forget(self) -> None:
        if self.message:
            self._spool.discard()
        self.message = self._refused_at = None
        self._command_bytes, self._has_command = 0, False

    def _gather(self, primitive: P_DATA) -> None:
        if not (message := self.message):
            message = self.message = DIMSEMessage()
            message.data_set = self._spool = self._new_spool(message, self._acceptor)
        for _, fragment in primitive.presentation_data_value_list:
            # pynetdicom would join an abandoned object's header to the next one's pixels.
            if bool(fragment[0] & _IS_COMMAND) == self._has_command:
                raise ValueError("A message is one command, and then its data set.")
            if not self._has_command:
                self._command_bytes += len(fragment)
                self._has_command = bool(fragment[0] & _IS_LAST)
        if self._command_bytes > _COMMAND_BYTES:
            raise ValueError("The command does not end.")
        is_whole = message.decode_msg(primitive)
        if self._refused_at:
            if time.monotonic() - self._refused_at > self._acceptor.idle_seconds:
                self._acceptor.drop("endless")
        elif is_whole or self._spool.fault:  # A refusal need not wait (PS3.7 section 9.3.1.3).
            self._answer(message)
            self._refused_at = time.monotonic()
        if is_whole:
            self.forget()

    def _answer(self, message: DIMSEMessage) -> None:
        request: Any = message.message_to_primitive()
        context = self._acceptor.contexts[message.context_id]
        if not request.is_valid_request:
            raise ValueError("It is no request.")
        uid_to_service_class(context.abstract_syntax or "")(self.assoc).SCP(request, context)
