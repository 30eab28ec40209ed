"""The small results of one recording's time points, in a form that the index can keep.

So a new stack costs the same after a restart, on another machine, and beside any number of others.
"""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple, cast
from uuid import uuid4

import numpy as np
from pydantic import ConfigDict, ValidationError

from embryonode.analysis.cache import Cache
from embryonode.domain.results import SkippedImage
from embryonode.sdk import Frozen, Location

KEPT_FOR_ANALYSES = 12
"""A result that so many analyses in a row have not asked for is dropped."""
MOST_BYTES = 16 << 20
_THIS_PROCESS = uuid4().hex


class _Entry(NamedTuple):
    key: bytes
    unasked: int
    dtype: str
    shape: tuple[int, ...]
    data: bytes
    is_location: bool
    fault: str | None


class _Written(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    makers: str
    entries: list[_Entry]
    skipped: list[tuple[bytes, tuple[SkippedImage, ...]]]


class Memo(Cache):
    """`makers` names the code and models. What others worked out is not used."""

    def __init__(self, makers: str, text: str | None = None) -> None:
        super().__init__(MOST_BYTES)
        self._makers = makers
        self._unasked: dict[Hashable, int] = {}
        with suppress(ValidationError):  # Also where there is none yet.
            self._read(_Written.model_validate_json(text or ""))

    def get(self, key: Hashable) -> Any:
        if (value := super().get(key)) is not None:
            self._unasked[key] = 0
        return value

    def keep(self, key: Hashable, value: object) -> None:
        super().keep(key, value)
        self._unasked[key] = 0

    def written(self) -> str:
        entries, skipped = [], []
        for hashable, unasked in self._unasked.items():
            key, value = cast(bytes, hashable), super().get(hashable)
            is_location = isinstance(value, Location)
            array, fault = (value.outline, value.fault) if is_location else (value, None)
            if isinstance(value, tuple):
                skipped.append((key, value))
            elif _is_plain(array) and unasked < KEPT_FOR_ANALYSES:
                form = array.dtype.str, array.shape, array.tobytes()
                entries.append(_Entry(key, unasked, *form, is_location, fault))
        makers = self._signature(bool(skipped))
        written = _Written.model_construct(makers=makers, entries=entries, skipped=skipped)
        return written.model_dump_json()

    def _read(self, written: _Written) -> None:
        if written.makers != self._signature(bool(written.skipped)):
            return
        for entry in written.entries:
            array = np.frombuffer(entry.data, entry.dtype).reshape(entry.shape)
            value = Location(array, cast(Any, entry.fault)) if entry.is_location else array
            super().keep(entry.key, value)
            self._unasked[entry.key] = entry.unasked + 1
        for key, images in written.skipped:
            self.keep(key, images)

    def _signature(self, has_skipped: bool) -> str:
        """The fault may have been the disk's, so a restart tries an unreadable plane again."""
        return f"{self._makers} {_THIS_PROCESS}" if has_skipped else self._makers


def _is_plain(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
