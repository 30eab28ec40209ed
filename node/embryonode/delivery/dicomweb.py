"""A PACS that is reached by STOW-RS (PS3.18 section 10.5)."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from io import BytesIO

import httpx
from pydicom import Dataset
from pydicom.uid import UID

from embryonode.delivery.archive import Archive, Refusal
from embryonode.delivery.outcomes import (
    DeliveryError,
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
)
from embryonode.delivery.settings import DicomwebSettings
from embryonode.store.database.index import Index
from embryonode.transport.deadline import Deadline
from embryonode.transport.dicomweb import (
    MULTIPART_DICOM,
    DicomwebError,
    Server,
    connected,
    json_in,
    values_of,
)

_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_INSTANCE, _FAILURE_REASON = "00081155", "00081197"
_ABOUT_THE_OBJECT = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_NO_REASON = 0xC000
_ALREADY_THERE = 0x0111
"""Duplicate SOP instance. Every repeat of ours is the same object."""


@dataclass(frozen=True)
class _Session:
    server: Server

    def may_accept(self, sop_class: str) -> bool:
        return True

    def store(self, dataset: Dataset) -> Refusal | None:
        """One object a request, so that a status for the whole request is about that object."""
        response, uid, url = self._post(dataset), dataset.SOPInstanceUID, self.server.url
        answer = json_in(response)
        for failure in values_of(answer, _FAILED) + values_of(answer, _OTHER_FAILURES):
            reason = next(iter(values_of(failure, _FAILURE_REASON)), None)
            status = reason if isinstance(reason, int) else _NO_REASON
            refusal = Refusal(status, f"{url} refused it with reason {status:04X}")
            return None if status == _ALREADY_THERE else refusal
        if response.status_code in _ABOUT_THE_OBJECT:
            # Some servers answer a repeat with 409 alone.
            if response.status_code == HTTPStatus.CONFLICT and self._has(uid):
                return None
            return Refusal(_NO_REASON, f"{url} refused it with HTTP {response.status_code}")
        self.server.require_success(response, "the request to store")
        # A proxy's login page comes with a 200 too.
        named = any(uid in values_of(each, _INSTANCE) for each in values_of(answer, _STORED))
        if not (named or self._has(uid)):
            raise TransientError(f"{url} answered, but did not confirm the object. Check `url`.")
        return None

    def lacks(self, uid: str) -> bool:
        return self._has(uid) is False

    def confirm(self, stored: Sequence[Dataset]) -> None:
        """Each answer has done so."""

    def _has(self, uid: str) -> bool | None:
        """None where the server does not say."""
        with suppress(DicomwebError):
            return self.server.finds("instances", {"SOPInstanceUID": uid})
        return None

    def _post(self, dataset: Dataset) -> httpx.Response:
        boundary, file = secrets.token_hex(16), BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
        return self.server.ask(
            "POST",
            f"{self.server.url}/studies",
            content=head + file.getvalue() + f"\r\n--{boundary}--\r\n".encode(),
            headers={"Content-Type": f"{MULTIPART_DICOM}; boundary={boundary}"},
        )


class DicomwebDestination(Archive):
    def __init__(self, settings: DicomwebSettings, index: Index | None = None) -> None:
        super().__init__(settings, index)
        self._settings = settings

    def check(self) -> str:
        with self._session([]) as session:
            return session.server.check()

    @contextmanager
    def _session(self, sop_classes: Sequence[UID]) -> Iterator[_Session]:
        seconds = self._settings.timeout_seconds
        try:
            with Deadline(seconds) as end, connected(self._settings, seconds, end) as server:
                yield _Session(server)
        except DicomwebError as error:
            raise _outcome(error) from error


def _outcome(error: DicomwebError) -> DeliveryError:
    if error.status is None or error.status in _BUSY or httpx.codes.is_server_error(error.status):
        return TransientError(str(error), retry_after=error.retry_after)
    if error.status == HTTPStatus.UNAUTHORIZED:
        return UnauthenticatedError(str(error))
    return (RefusedError if error.status in _ABOUT_THE_OBJECT else ShutOutError)(str(error))
