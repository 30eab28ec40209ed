"""A sender that can stop, stall or talk nonsense at any byte."""

import socket
import struct
from io import BytesIO

from pydicom import uid
from pynetdicom import build_context, dsutils
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu import A_ASSOCIATE_RQ, P_DATA_TF
from pynetdicom.pdu_primitives import A_ASSOCIATE, MaximumLengthNotification

# PS3.8 section 9.3
ACCEPTED, REJECTED, DATA, RELEASED, ABORTED = 2, 3, 4, 6, 7
RELEASE = b"\x05\0\0\0\0\x04\0\0\0\0"
ABORT = b"\x07\0\0\0\0\x04\0\0\0\0"


def request(called="NODE", calling="PACS"):
    asking, length = A_ASSOCIATE(), MaximumLengthNotification()
    context = build_context(uid.VLMicroscopicImageStorage, uid.ExplicitVRLittleEndian)
    context.context_id = 1
    asking.application_context_name = "1.2.840.10008.3.1.1.1"
    asking.called_ae_title, asking.calling_ae_title = called, calling
    asking.presentation_context_definition_list = [context]
    asking.user_information = [length]
    return A_ASSOCIATE_RQ(asking).encode()


def c_store(dataset, pdu_bytes=1 << 20):
    """Its PDUs: the command, and then the data set."""
    storing, message = C_STORE(), C_STORE_RQ()
    storing.MessageID, storing.AffectedSOPClassUID = 1, dataset.SOPClassUID
    storing.AffectedSOPInstanceUID = dataset.SOPInstanceUID
    storing.DataSet = BytesIO(dsutils.encode(dataset, False, True))
    message.primitive_to_message(storing)
    return [P_DATA_TF(each).encode() for each in message.encode_msg(1, pdu_bytes)]


def fragment(content, control=0, context=1):
    """A P-DATA-TF. `control` is 1 for a command, plus 2 for the last fragment."""
    return (
        struct.pack(">BxLLBB", DATA, len(content) + 6, len(content) + 2, context, control) + content
    )


class Wire(socket.socket):
    def __init__(self, port, source="127.0.0.1"):
        super().__init__()
        self.settimeout(30)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self.bind((source, 0))
            self.connect(("127.0.0.1", port))
        except OSError:
            self.close()
            raise

    def ask(self, *pdus):
        """Send them, and give the type of the next PDU, or None if it hangs up instead."""
        try:
            for pdu in pdus:
                self.sendall(pdu)
            head = self._read(6)
            self.body = self._read(int.from_bytes(head[2:]))
        except ConnectionError:
            return None
        return head[0] if head else None

    def associate(self, **titles):
        assert self.ask(request(**titles)) == ACCEPTED
        return self

    def status(self, *pdus):
        assert self.ask(*pdus) == DATA
        self.answer = dsutils.decode(BytesIO(self.body[6:]), True, True)
        return self.answer.Status

    def reset(self):
        self.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def _read(self, count):
        received = b""
        while len(received) < count and (part := self.recv(count - len(received))):
            received += part
        return received


def is_closed(port):
    try:
        Wire(port).close()
    except ConnectionError:
        return True
    return False
