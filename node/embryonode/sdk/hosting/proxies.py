"""Objects that stay on one side, and the stand-ins that the other side calls.

Only the members of these protocols can be reached. A method added to one of them crosses the
boundary with no change here.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from embryonode.sdk import (
    Analyser,
    BatchPredictor,
    Destination,
    Embryo,
    Explainer,
    Model,
    Reader,
    TimePoint,
)


class Members(NamedTuple):
    properties: tuple[str, ...]
    methods: tuple[str, ...]


def _members(*protocols: type) -> Members:
    declared = {name: each for protocol in protocols for name, each in vars(protocol).items()}
    public = {name: each for name, each in declared.items() if not name.startswith("_")}
    return Members(
        tuple(name for name, each in public.items() if isinstance(each, property)),
        (*(name for name, each in public.items() if callable(each)), "__call__"),
    )


OF_THE_NODE = _members(Embryo, TimePoint, Model)
OF_A_PLUGIN = _members(Analyser, BatchPredictor, Explainer, Reader, Destination)


class Shape(NamedTuple):
    """What one object has of its side's members."""

    sent: tuple[str, ...]
    """Properties whose values come with the reference."""
    fetched: tuple[str, ...]
    """Properties that are asked for on first use, and then kept."""
    methods: tuple[str, ...]


class Link(Protocol):
    def call(self, handle: int, member: str, /, *args: Any, **keywords: Any) -> Any: ...

    def release(self, handle: int) -> None: ...


class Proxy:
    def __init__(self, link: Link, handle: int) -> None:
        self._link, self._handle = link, handle

    def __reduce__(self) -> Any:
        raise TypeError(
            "What the node hands to a plugin cannot be copied or sent to another process. "
            "Take the arrays from it first."
        )


class Returnable(Proxy):
    """Tells the other side when it is dropped, so that one call can go through thousands."""

    def __del__(self) -> None:
        self._link.release(self._handle)


@lru_cache(maxsize=256)
def proxy_class(shape: Shape, base: type[Proxy]) -> type[Proxy]:
    """A class to each shape, so that `isinstance` tells the SDK's protocols apart."""
    members = {name: cached_property(_forward(name)) for name in shape.fetched}
    return type("Proxy", (base,), members | {name: _forward(name) for name in shape.methods})


def _forward(member: str) -> Callable[..., Any]:
    def forward(self: Proxy, /, *args: Any, **keywords: Any) -> Any:
        return self._link.call(self._handle, member, *args, **keywords)

    return forward
