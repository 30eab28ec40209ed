"""One end of a conversation in which either side may call the other while it waits for it."""

import os
import threading
from typing import Any

from numpy.typing import NDArray

from embryonode.sdk.hosting.errors import rebuilt, told, words_of
from embryonode.sdk.hosting.proxies import Link, Members
from embryonode.sdk.hosting.references import Incoming, Lent, Outgoing
from embryonode.sdk.hosting.values import Decoder, Encoder
from embryonode.sdk.hosting.wire import BrokenWireError, Message, Wire

_MAX_NESTING = 16


class Peer:
    def __init__(self, wire: Wire, lent: Lent, theirs: Members) -> None:
        self.wire, self.lent, self._theirs = wire, lent, theirs
        self._released: list[int] = []
        self._turn = threading.RLock()  # A plugin may read time points from several threads.
        self._nesting = 0

    def call(self, handle: int, member: str, /, *args: Any, **keywords: Any) -> Any:
        return self.outcome(self.exchange(handle, member, args, keywords), self)

    def exchange(self, handle: int, member: str, args: Any, keywords: dict[str, Any]) -> Message:
        with self._turn:
            if self._nesting >= _MAX_NESTING:
                raise RecursionError(f"Calls to the node nest more than {_MAX_NESTING} deep.")
            self._nesting += 1
            try:
                self.wire.send(self.pack("call", (handle, member, args, keywords)))
                while (message := self.receive()).body[0] == "call":
                    self.answer(message)
            finally:
                self._nesting -= 1
            return message

    def outcome(self, reply: Message, link: Link) -> Any:
        """The stand-ins in it make their calls through `link`."""
        value = self._unpack(reply, link)
        if reply.body[0] == "raise":
            raise rebuilt(*value)
        return value

    def answer(self, call: Message) -> None:
        try:
            handle, member, args, keywords = self._unpack(call, self)
            result = self.perform(self.lent.get(handle), member, args, keywords)
            reply = self.pack("return", result)  # A generator runs here.
            with self._turn:
                self.wire.send(reply)
        except BrokenWireError:
            raise
        except (Exception, SystemExit) as error:
            with self._turn:
                self.wire.send(self.pack("raise", told(error, self.words_for(error))))

    def release(self, handle: int) -> None:
        """The other side hears of it with the next message."""
        self._released.append(handle)

    def receive(self) -> Message:
        with self._turn:
            message = self.wire.receive()
        match message.body:
            case ["call" | "return" | "raise", _, list(), list()]:
                return message
        raise BrokenWireError

    def perform(self, target: Any, member: str, args: Any, keywords: dict[str, Any]) -> Any:
        if member in self.lent.members.properties:
            return getattr(target, member)
        if member in self.lent.members.methods:
            return getattr(target, member)(*args, **keywords)
        raise TypeError(f"The SDK has no member '{member}'.")

    def words_for(self, error: BaseException) -> str:
        return words_of(error)

    def share(self, array: NDArray[Any]) -> int | None:
        return None

    def pack(self, kind: str, value: object) -> Message:
        # Taken first: what is let go while the value is encoded may be part of it.
        released, self._released = self._released, []
        message, references = Message(), Outgoing(self.lent, self)
        encoded = Encoder(message, references.refer, self.share).encode(value)
        message.body = [kind, encoded, references.shapes, released]
        return message

    def _unpack(self, message: Message, link: Link) -> Any:
        _, encoded, shapes, released = message.body
        try:
            references = Incoming(self.lent, link, shapes, self._theirs)
            return Decoder(message, references.resolve).decode(encoded)
        finally:
            for file in message.files:
                os.close(file)
            for handle in released:
                self.lent.objects.pop(handle, None)
