"""One side's account of the objects that it has lent, and of those that it has borrowed."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from embryonode.sdk.hosting.proxies import Link, Members, Proxy, Returnable, Shape, proxy_class
from embryonode.sdk.hosting.values import SCALARS, Decoder, Encoder
from embryonode.sdk.offers import PluginError

_PLAIN = {*SCALARS, tuple, list, dict}
_STALE = (
    "It kept an embryo, a time point or a model from an earlier call. Ask the embryo for it each "
    "time: that costs little, and names the model in the report."
)


class Lent:
    """`is_lazy` keeps back each property that is more than a number or a text until it is read."""

    def __init__(self, members: Members, *, is_lazy: bool) -> None:
        self.members, self.is_lazy = members, is_lazy
        self.objects: dict[int, object] = {}
        self._next = 0

    def add(self, values: Sequence[object]) -> int:
        """Gives the first one's handle. None is ever used twice."""
        first, self._next = self._next, self._next + len(values)
        self.objects.update(enumerate(values, first))
        return first

    def get(self, handle: int) -> object:
        if handle not in self.objects:
            raise PluginError(_STALE)
        return self.objects[handle]

    def shape_of(self, value: object) -> Shape | None:
        if type(value) in _PLAIN:
            return None
        methods = tuple(m for m in self.members.methods if callable(getattr(value, m, None)))
        if isinstance(value, type):
            raise TypeError(f"It gave the class {value.__name__}. Give {value.__name__}() instead.")
        properties = [name for name in self.members.properties if hasattr(value, name)]
        if not methods and (self.is_lazy or not properties):
            return None
        kept = [
            p for p in properties if self.is_lazy and not isinstance(getattr(value, p), SCALARS)
        ]
        return Shape(tuple(p for p in properties if p not in kept), tuple(kept), methods)


class Outgoing:
    """The references in one message."""

    def __init__(self, lent: Lent, link: Link) -> None:
        self._lent, self._link = lent, link
        self.shapes: list[Shape] = []

    def refer(self, value: object, encoder: Encoder) -> list[Any] | None:
        if isinstance(value, Proxy) and value._link is self._link:
            return ["yours", value._handle]
        if isinstance(value, tuple) and (table := self._table(value)):
            return table
        if (shape := self._lent.shape_of(value)) is None:
            return None
        sent = [encoder.encode(getattr(value, name)) for name in shape.sent]
        return ["mine", self._lent.add([value]), self._number(shape), sent]

    def _table(self, values: tuple[object, ...]) -> list[Any] | None:
        """A recording's hundreds of time points go by columns, which is several times faster."""
        if not (self._lent.is_lazy and len({*map(type, values)}) == 1):
            return None
        if (shape := self._lent.shape_of(values[0])) is None:
            return None
        columns = [[*map(attrgetter(name), values)] for name in shape.sent]
        if not all(issubclass(kind, SCALARS) for each in columns for kind in {*map(type, each)}):
            return None
        return ["table", self._lent.add(values), self._number(shape), len(values), columns]

    def _number(self, shape: Shape) -> int:
        if shape not in self.shapes:
            self.shapes.append(shape)
        return self.shapes.index(shape)


class Incoming:
    def __init__(self, lent: Lent, link: Link, shapes: list[Any], allowed: Members) -> None:
        self._lent, self._link = lent, link
        self._shapes = [Shape(*map(tuple, shape)) for shape in shapes]
        known = {*allowed.properties, *allowed.methods}
        if not all(known.issuperset(names) for shape in self._shapes for names in shape):
            raise ValueError("It described an object that the SDK does not know.")

    def resolve(self, kind: str, parts: list[Any], decoder: Decoder) -> object:
        if kind == "yours":
            return self._lent.get(parts[0])
        if kind == "table" and not self._lent.is_lazy:
            return self._table(*parts)
        handle, shape, sent = parts
        proxy = proxy_class(self._shapes[shape], Returnable)(self._link, int(handle))
        vars(proxy).update(zip(self._shapes[shape].sent, map(decoder.decode, sent), strict=True))
        return proxy

    def _table(self, first: int, shape: int, size: int, columns: list[Any]) -> tuple[Proxy, ...]:
        make, link = proxy_class(self._shapes[shape], Proxy), self._link
        proxies = tuple([make(link, handle) for handle in range(first, first + size)])
        for name, column in zip(self._shapes[shape].sent, columns, strict=True):
            for proxy, value in zip(proxies, column, strict=True):
                setattr(proxy, name, value)
        return proxies
