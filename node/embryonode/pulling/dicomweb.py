"""QIDO-RS and WADO-RS (PS3.18 sections 10.6 and 10.4)."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import httpx
from dicomweb_client import DICOMwebClient
from pydicom.tag import Tag

from embryonode.config.sources import DicomwebSource
from embryonode.pulling.matching import Match, Series
from embryonode.transport.dicomweb import MULTIPART_DICOM, Server, connected, values_of
from embryonode.transport.multipart import Parts
from embryonode.transport.spool import SpoolFolder

PAGE = 500
_NEEDS_ESCAPING = re.compile(r"[^A-Za-z0-9._~?-]")
_AS_STORED = {"Accept": f"{MULTIPART_DICOM}; transfer-syntax=*"}


@dataclass(frozen=True)
class _Session:
    """All that dicomweb-client uses of a session to search, on the node's one HTTP client."""

    server: Server

    def get(self, url: str, **its_own: object) -> httpx.Response:
        # A query may hold these as they are, and only a form means a space by a plus.
        url = url.replace("%3F", "?").replace("%2A", "*").replace("+", "%20")
        response = self.server.ask("GET", url)
        self.server.require_success(response, "a search")
        return response


@dataclass(frozen=True)
class DicomwebArchive:
    settings: DicomwebSource

    def check(self) -> str:
        with connected(self.settings, self.settings.timeout_seconds) as server:
            return server.check()

    def find(self, level: str, keys: Match, limit: int) -> Iterator[Match]:
        """Orthanc 1.10 decodes no escapes, so it finds `24/7` only if asked for `24?7`."""
        found = self._pages(level, keys)
        if first := next(found, None):
            return chain([first], found)
        masked = {key: _NEEDS_ESCAPING.sub(_wildcard, value) for key, value in keys.items()}
        return self._pages(level, masked) if masked != keys else iter(())

    def _pages(self, level: str, keys: Match) -> Iterator[Match]:
        """A server may give less than a page, so only one with nothing new is the last."""
        with connected(self.settings, self.settings.timeout_seconds) as server:
            search, within = _search(server, level, keys)
            seen: list[list[dict[str, str]]] = []
            while page := search(limit=PAGE, offset=sum(map(len, seen))):
                matches = [
                    {key: _text(each, key) or within.get(key, "") for key in keys} for each in page
                ]
                if matches in seen:  # It ignores the offset.
                    return
                seen.append(matches)
                yield from matches

    def retrieve(
        self, series: Series, folder: SpoolFolder, max_bytes: int
    ) -> Iterator[list[bytes | Path]]:
        """In batches, byte for byte. dicomweb-client would parse each, whole and in memory."""
        with connected(self.settings, self.settings.timeout_seconds) as server:
            url = f"{server.url}/studies/{series.keys['StudyInstanceUID']}/series/{series.uid}"
            with server.stream("GET", url, headers=_AS_STORED) as response:
                server.require_success(response, "a retrieval")
                with Parts(response.headers.get("content-type", ""), folder, max_bytes) as parts:
                    yield from filter(None, map(parts.feed, response.iter_raw()))
                    yield parts.finish()


def _search(server: Server, level: str, keys: Match) -> tuple[Callable[..., list[Any]], Match]:
    """Also gives the UIDs that the address holds, which an answer need not repeat."""
    session = cast(Any, _Session(server))
    client = DICOMwebClient(server.url, session, permissive_uid=True)
    client.set_http_retry_params(retry=False)
    fields = [key for key, value in keys.items() if not value]
    given = {key: value for key, value in keys.items() if value}
    by_level: dict[str, Callable[..., list[Any]]] = {
        "STUDY": partial(client.search_for_studies, search_filters=given),
        "SERIES": partial(client.search_for_series, given.get("StudyInstanceUID")),
        "IMAGE": partial(
            client.search_for_instances,
            given.get("StudyInstanceUID"),
            given.get("SeriesInstanceUID"),
        ),
    }

    def search(**page: int) -> list[Any]:
        try:
            found = by_level[level](fields=fields, **page)
        except (ValueError, RecursionError) as error:
            raise server.not_dicomweb("a search") from error
        if not isinstance(found, list):
            raise server.not_dicomweb("a search")
        return found

    return search, {} if level == "STUDY" else given


def _wildcard(character: re.Match[str]) -> str:
    return "?" if character[0].isascii() else "*"  # To some servers `?` is one byte.


def _text(match: object, keyword: str) -> str:
    return "\\".join(str(each or "") for each in values_of(match, f"{Tag(keyword):08X}"))
