"""The Store transaction (PS3.18 section 10.5). An answer is sent once the objects are durable."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated

import structlog
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from embryonode.intake.headers import read_uids
from embryonode.intake.identity import UID_PATTERN
from embryonode.intake.profiles import load_profiles
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.arriving.receiving import Receipt, Receiving
from embryonode.store.people.accounts import Account, Role
from embryonode.transport import multipart
from embryonode.transport.spool import TooLargeError
from embryonode.web.access.dependencies import require
from embryonode.web.access.gate import DICOMWEB
from embryonode.web.access.visit import console_of
from embryonode.web.storing import answers

log = structlog.get_logger()
router = APIRouter(prefix=DICOMWEB.rstrip("/"), include_in_schema=False)
MAX_OBJECTS = 10_000
SILENCE_SECONDS = 60
_PIECE_BYTES = 1 << 20
_STATUS = {
    multipart.MalformedMultipartError: 400,
    TooLargeError: 413,
    multipart.NotMultipartDicomError: 415,
}
_profiles = cache(load_profiles)

Sender = Annotated[Account, Depends(require(Role.SENDER, Role.EMBRYOLOGIST))]


@dataclass(frozen=True)
class _Storing:
    receiving: Receiving
    parts: multipart.Parts
    sender: str
    study_uid: str | None
    receipts: list[Receipt] = field(default_factory=list)

    def feed(self, piece: bytes) -> None:
        self._keep(self.parts.feed(piece))

    def finish(self) -> None:
        self._keep(self.parts.finish())

    def _keep(self, batch: list[bytes | Path]) -> None:
        if len(self.receipts) + len(batch) > MAX_OBJECTS:
            raise HTTPException(413, f"Send at most {MAX_OBJECTS:,} objects in a request.")
        if batch := [each for each in batch if self._admit(each)]:
            called = self.receiving.config.dicom.ae_title
            self.receipts.extend(self.receiving.receive_many(batch, self.sender, called))

    def _admit(self, source: bytes | Path) -> bool:
        if self.study_uid is None or (uids := read_uids(source))[2] in ("", self.study_uid):
            return True
        error = UnreadableObjectError("It is of another study than the address names.")
        self.receipts.append(Receipt(*uids, error=error))
        return False


@router.post("/studies")
@router.post("/studies/{study}")
async def store(request: Request, user: Sender) -> Response:
    study, console = request.path_params.get("study"), console_of(request)
    if study and not UID_PATTERN.fullmatch(study):
        raise HTTPException(400, "What follows /studies/ must be a Study Instance UID.")
    media_type = answers.media_type_for(request.headers.get("accept", ""))
    config, sender = console.config, user.name.upper()
    receiving = Receiving(config, console.store, _profiles(config.profiles_dir), console.clock)
    folder, largest = receiving.spool_folder, config.dicom.max_object_megabytes << 20
    try:
        with multipart.Parts(request.headers.get("content-type", ""), folder, largest) as parts:
            storing = _Storing(receiving, parts, sender, study)
            async for piece in _pieces(request):
                await run_in_threadpool(storing.feed, piece)
            await run_in_threadpool(storing.finish)
    except tuple(_STATUS) as error:
        raise HTTPException(_STATUS[type(error)], str(error)) from error
    except OSError as error:
        message = f"The node cannot store it now: {error.strerror}."
        raise HTTPException(503, message, answers.TRY_LATER) from error
    if not storing.receipts:
        raise HTTPException(400, "The body holds no object.")
    for each in storing.receipts:
        if each.error:
            status = f"{answers.failure_reason(each):04X}"
            log.warning("object refused", sender=sender, status=status)
    return answers.answer(storing.receipts, media_type)


async def _pieces(request: Request) -> AsyncIterator[bytes]:
    """Larger than they arrive, since each costs a trip to a thread."""
    chunks, piece = aiter(request.stream()), bytearray()
    while True:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise HTTPException(408, f"Nothing came for {SILENCE_SECONDS} seconds.") from None
        piece += chunk or b""
        if chunk is None or len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
        if chunk is None:
            return
