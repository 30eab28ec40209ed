"""Values as JSON and back, without pickle: only the SDK's own types are ever built.

Text, numbers and None stand for themselves. All else is a list that starts with its kind.
"""

import math
import mmap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from embryonode import sdk
from embryonode.sdk.hosting.wire import MAX_FILES, Message

MAX_ITEMS = 100_000
SCALARS = (str, int, float, type(None))
_TYPES: dict[str, Any] = {
    name: kind
    for name in sdk.__all__
    if isinstance(kind := getattr(sdk, name), type)
    and (is_dataclass(kind) or (issubclass(kind, BaseModel) and kind.model_fields))
}
_NAMES = {kind: name for name, kind in _TYPES.items()}


@dataclass(frozen=True)
class Encoder:
    message: Message
    refer: Callable[[object, "Encoder"], list[Any] | None]
    """Gives what stands for an object that stays on this side, or None if it is no such object."""
    share: Callable[[NDArray[Any]], int | None]
    """Gives a file in memory that holds an array, or None if its bytes are to be sent."""

    def encode(self, value: Any) -> Any:
        if isinstance(value, SCALARS):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Path):
            return ["path", str(value.absolute())]
        if isinstance(value, bytes):
            return ["bytes", self._array(np.frombuffer(bytearray(value), np.uint8))]
        if kind := next((each for each in type(value).__mro__ if each in _NAMES), None):
            if isinstance(value, BaseModel):
                # Not as JSON, which would turn a NaN into a harmless None.
                own = _TYPES[_NAMES[kind]].__pydantic_serializer__.to_python(value, warnings=False)
                return ["model", _NAMES[kind], own]
            parts = {each.name: self.encode(getattr(value, each.name)) for each in fields(kind)}
            return ["dataclass", _NAMES[kind], parts]
        if reference := self.refer(value, self):
            return reference
        if isinstance(value, Mapping):
            return self._items("dict", value.items())
        if isinstance(value, Iterable) and not isinstance(value, BaseModel):
            is_set = isinstance(value, set | frozenset)
            name = "tuple" if isinstance(value, tuple) else "set" if is_set else "list"
            return self._items(name, value)
        raise TypeError(f"A {type(value).__name__} cannot pass between a plugin and the node.")

    def _items(self, kind: str, items: Iterable[Any]) -> list[Any]:
        encoded = [self.encode(each) for each in islice(items, MAX_ITEMS + 1)]
        if len(encoded) > MAX_ITEMS:
            raise ValueError(f"It gave more than {MAX_ITEMS} items.")
        return [kind, encoded]

    def _array(self, array: NDArray[Any]) -> list[Any]:
        message, layout = self.message, [_numeric(array.dtype).str, array.shape]
        if len(message.files) < MAX_FILES and (file := self.share(array)) is not None:
            message.files.append(file)
            return ["shared", *layout, len(message.files) - 1]
        message.arrays += bytes(-len(message.arrays) % 16)  # Aligned for every type of number.
        start = len(message.arrays)
        message.arrays += np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        return ["array", *layout, start]


@dataclass(frozen=True)
class Decoder:
    message: Message
    resolve: Callable[[str, list[Any], "Decoder"], object]
    """The reverse of `Encoder.refer`."""

    def decode(self, value: Any) -> Any:
        if isinstance(value, SCALARS):
            return value
        kind, *parts = value
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(self.decode, parts[0]))
        if kind == "model":
            return _TYPES[parts[0]].model_validate(parts[1])
        if kind == "dataclass":
            return _TYPES[parts[0]](**{key: self.decode(each) for key, each in parts[1].items()})
        if kind in ("array", "shared"):
            dtype, shape, place = _numeric(np.dtype(str(parts[0]))), parts[1], parts[2]
            memory: Any = self.message.arrays
            if kind == "shared":
                memory, place = mmap.mmap(self.message.files[place], 0, prot=mmap.PROT_READ), 0
            return np.frombuffer(memory, dtype, math.prod(map(int, shape)), place).reshape(shape)
        if kind == "bytes":
            return self.decode(parts[0]).tobytes()
        return Path(parts[0]) if kind == "path" else self.resolve(kind, parts, self)


_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": frozenset,
    "dict": dict,
}


def _numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biuf":
        raise TypeError(f"An array must hold plain numbers, not {dtype}.")
    return dtype
