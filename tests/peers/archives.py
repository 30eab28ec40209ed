"""Other archives, for what Orthanc cannot be made to do."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from pydicom import Dataset
from pynetdicom import AE, build_context, evt

from embryonode.transport.commitment import PUSH_MODEL
from tests.peers.answering import answering
from tests.peers.waiting import wait_for
from tests.requirements import program


class ScriptedPacs:
    """Takes `classes`, which may be changed, and answers each C-STORE with `status(dataset)`."""

    def __init__(self, *classes, status=lambda dataset: 0):
        self.stored, self.requests, self.status = [], [], status
        self._ae = AE("ORTHANC")
        handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_N_ACTION, self._act)]
        contexts = list(map(build_context, classes))
        address = ("127.0.0.1", 0)
        self._server = self._ae.start_server(address, False, None, handlers, contexts=contexts)
        self.port = self._server.server_address[1]

    def accept_only(self, *classes):
        self._server.contexts = list(map(build_context, classes))

    def allow_only(self, calling_ae):
        self._ae.require_calling_aet = [calling_ae]

    def commit_on_the_same_association(self):
        def answer(event):
            if type(event.pdu).__name__ == "P_DATA_TF" and self.requests:
                arguments = result_for(self.requests.pop()), 1, PUSH_MODEL, f"{PUSH_MODEL}.1"
                threading.Thread(target=event.assoc.send_n_event_report, args=arguments).start()

        self._server.bind(evt.EVT_PDU_SENT, answer)

    def _store(self, event):
        if (status := self.status(event.dataset)) == 0:
            event.dataset.file_meta = event.file_meta
            self.stored.append(event.dataset)
        return status

    def _act(self, event):
        self.requests.append(event.action_information)
        return 0, None

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self._ae.shutdown()


def result_for(request, failure_reason=None):
    result = Dataset()
    result.TransactionUID = request.TransactionUID
    if failure_reason:
        result.FailedSOPSequence = request.ReferencedSOPSequence
        result.FailedSOPSequence[0].FailureReason = failure_reason
    else:
        result.ReferencedSOPSequence = request.ReferencedSOPSequence
    return result


@contextmanager
def dcmtk_server(port, tool, *arguments):
    """It listens on every interface, so give it a list of peers or of authorities."""

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen([Path(program("dcmdump", "dcmtk")).with_name(tool), *arguments])
    try:
        wait_for(listens, tool)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def dripping(start):
    """Sends `start`, and then a byte every 20 ms for as long as it is let. Gives its port."""
    stopping = threading.Event()

    def drip():
        with suppress(OSError), server.accept()[0] as connection:
            connection.sendall(start)
            while not stopping.wait(0.02):
                connection.sendall(b"a")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            stopping.set()


@contextmanager
def scripted_http(answer):
    """`answer(path, headers, body)` gives a status, headers and a body. Gives its URL."""

    def respond(request):
        status, headers, body = answer(request.path, request.headers, request.body)
        return status, {**headers, "Content-Length": len(body)}, [body]

    with answering(respond) as origin:
        yield f"{origin}/web"


def multipart_of(*parts, boundary="b"):
    """The Content-Type, and the body."""
    head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    body = b"".join(head + part + b"\r\n" for part in parts) + f"--{boundary}--\r\n".encode()
    return f'multipart/related; type="application/dicom"; boundary={boundary}', body
