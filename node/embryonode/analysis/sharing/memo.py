"""The small results of one recording's time points, in a form that the index can keep.

So a new stack costs the same after a restart, on another machine, and beside any number of others.
"""

from collections.abc import Hashable
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, cast
from uuid import uuid4

import numpy as np
from pydantic import ConfigDict

from embryonode.analysis.sharing.cache import Cache
from embryonode.domain.results import SkippedImage
from embryonode.sdk import Frozen, Location

KEPT_FOR_ANALYSES = 12
"""A result that so many analyses in a row have not asked for is dropped."""
MOST_BYTES = 16 << 20
_THIS_PROCESS = uuid4().hex
_COMPUTING = (
    *("embryonode.analysis", "embryonode.imaging", "embryonode.models", "embryonode.sdk"),
    "embryonode_plugins",
)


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

    entries: list[_Entry]
    skipped: list[tuple[bytes, tuple[SkippedImage, ...]]]


class Memo(Cache):
    """`makers` names the code, options and models. A damaged text, or others', is not used."""

    def __init__(self, makers: str, text: str | None = None) -> None:
        super().__init__(MOST_BYTES)
        self._makers = makers
        self._unasked: dict[Hashable, int] = {}
        seal, _, body = (text or "").partition(" ")
        if any(seal == self._seal(body, has_skipped=each) for each in (False, True)):
            self._read(_Written.model_validate_json(body))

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
        body = _Written.model_construct(entries=entries, skipped=skipped).model_dump_json()
        return f"{self._seal(body, has_skipped=bool(skipped))} {body}"

    def _read(self, written: _Written) -> None:
        for entry in written.entries:
            array = np.frombuffer(entry.data, entry.dtype).reshape(entry.shape)
            value = Location(array, cast(Any, entry.fault)) if entry.is_location else array
            super().keep(entry.key, value)
            self._unasked[entry.key] = entry.unasked + 1
        for key, images in written.skipped:
            self.keep(key, images)

    def _seal(self, body: str, *, has_skipped: bool) -> str:
        """The fault may have been the disk's, so a restart tries an unreadable plane again."""
        process = _THIS_PROCESS if has_skipped else ""
        return blake2b(f"{self._makers} {process} {body}".encode(), digest_size=16).hexdigest()


def digest_of_code(packages: tuple[str, ...] = _COMPUTING) -> str:
    """Of what works the results out. A node that runs from a clone changes under one version."""
    digest = blake2b(digest_size=16)
    for spec in filter(None, map(find_spec, packages)):
        for folder in spec.submodule_search_locations or ():
            for file in sorted(Path(folder).rglob("*.py")):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _is_plain(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
