"""One side's account of the objects that it has lent, and of those that it has borrowed."""

from itertools import count
from typing import Any

from embryonode.sdk.hosting.proxies import Link, Members, Proxy, Shape, proxy_class
from embryonode.sdk.hosting.values import SCALARS, Decoder, Encoder
from embryonode.sdk.offers import PluginError

_STALE = (
    "It kept an embryo, a time point or a model from an earlier call. Ask the embryo for it each "
    "time: that costs little, and names the model in the report."
)


class Lent:
    """`is_lazy` keeps back each property that is more than a number or a text until it is read."""

    def __init__(self, members: Members, *, is_lazy: bool) -> None:
        self.members, self.is_lazy = members, is_lazy
        self.objects: dict[int, object] = {}
        self._handles = count()

    def add(self, value: object) -> int:
        self.objects[handle := next(self._handles)] = value
        return handle

    def get(self, handle: int) -> object:
        if handle not in self.objects:
            raise PluginError(_STALE)
        return self.objects[handle]

    def shape_of(self, value: object) -> Shape | None:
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
    """The references in one message. A recording's time points share one entry in `shapes`."""

    def __init__(self, lent: Lent, link: Link) -> None:
        self._lent, self._link = lent, link
        self.shapes: list[Shape] = []
        self._by_class: dict[type, Shape | None] = {}

    def refer(self, value: object, encoder: Encoder) -> list[Any] | None:
        if isinstance(value, Proxy) and value._link is self._link:
            return ["yours", value._handle]
        # The node's objects of one class are alike. A plugin's need not be.
        if not (self._lent.is_lazy and type(value) in self._by_class):
            self._by_class[type(value)] = self._lent.shape_of(value)
        if (shape := self._by_class[type(value)]) is None:
            return None
        if shape not in self.shapes:
            self.shapes.append(shape)
        sent = [encoder.encode(getattr(value, name)) for name in shape.sent]
        return ["mine", self._lent.add(value), self.shapes.index(shape), sent]


class Incoming:
    def __init__(self, lent: Lent, link: Link, shapes: list[Any], allowed: Members) -> None:
        self._lent, self._link = lent, link
        self._shapes = [Shape(*map(tuple, shape)) for shape in shapes]
        known = {*allowed.properties, *allowed.methods}
        if not all(known.issuperset(names) for shape in self._shapes for names in shape):
            raise ValueError("It described an object that the SDK does not know.")
        self._classes = [proxy_class(shape) for shape in self._shapes]

    def resolve(self, kind: str, parts: list[Any], decoder: Decoder) -> object:
        if kind == "yours":
            return self._lent.get(parts[0])
        handle, shape, sent = parts
        proxy = self._classes[shape](self._link, int(handle))
        vars(proxy).update(zip(self._shapes[shape].sent, map(decoder.decode, sent), strict=True))
        return proxy
