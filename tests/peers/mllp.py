"""An HL7 v2 receiver on loopback. hl7apy, which shares no code with python-hl7, reads for it."""

import socketserver
import threading
from contextlib import contextmanager, suppress

from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_components, parse_message

STRICT = VALIDATION_LEVEL.STRICT


def framed(text):
    return b"\x0b" + text.encode() + b"\x1c\r"


def acknowledgement(code, control_id, rest=""):
    header = "MSH|^~\\&|LIS|H|EMBRYONODE||20250301120000||ACK^R01^ACK|1|P|2.5.1"
    return framed(f"{header}\rMSA|{code}|{control_id}{rest}\r")


def validated(raw):
    """Raises unless its structure, data types and lengths are those of v2.5.1."""
    lines = [line.split("|") for line in raw.decode().split("\r")]
    # hl7apy would take every OBX-5 for an ST, whatever OBX-2 says, so those are checked apart.
    for fields in (each for each in lines if each[0] == "OBX"):
        if fields[2] != "ED":  # hl7apy allows its data 199 characters, and the standard 65,536.
            parse_components(fields[5], fields[2], "2.5.1", None, STRICT)
        fields[5] = "checked"
    assert parse_message("\r".join(map("|".join, lines)), STRICT).validate()
    return parse_message(raw.decode(), find_groups=False)


def segments(message, name):
    return [each for each in message.children if each.name == name]


class Receiver:
    def __init__(self):
        self.port, self.received = None, []
        self.answer = lambda control_id: [acknowledgement("AA", control_id)]
        """Gives the pieces to send. With None, the connection stays open and silent."""


@contextmanager
def receiving_hl7(tls=None):
    receiver = Receiver()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                link = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with link:
                    self.converse(link)

        def converse(self, link):
            raw = b""
            while not raw.endswith(b"\x1c\r"):
                if not (chunk := link.recv(1 << 20)):
                    return
                raw += chunk
            assert raw.startswith(b"\x0b")
            receiver.received.append(raw[1:-2])
            if (pieces := receiver.answer(raw.split(b"|")[9].decode())) is None:
                link.recv(1)
            for piece in pieces or ():
                link.sendall(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        receiver.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()
