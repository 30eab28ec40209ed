"""The node's end of the conversation with a plugin: what it may ask, and what it is told."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from embryonode.analysis.isolation.shared_arrays import shared
from embryonode.sdk import Floats, UnreadableTimePointError
from embryonode.sdk.hosting.errors import words_of
from embryonode.sdk.hosting.peer import Peer
from embryonode.sdk.hosting.proxies import OF_A_PLUGIN, OF_THE_NODE
from embryonode.sdk.hosting.references import Lent
from embryonode.sdk.hosting.wire import Wire
from embryonode.sdk.offers import PluginError

_MAX_ALTERED = 512
"""Each keeps its own features in the node's memory, where the plugin's limit does not reach."""
_MAX_REMEMBERED_BYTES = 4 << 20


class Host(Peer):
    def __init__(self, wire: Wire, plugin: str) -> None:
        super().__init__(wire, Lent(OF_THE_NODE, is_lazy=True), OF_A_PLUGIN)
        self._plugin = plugin
        self._altered: WeakSet[object] = WeakSet()

    def perform(self, target: Any, member: str, args: Any, keywords: dict[str, Any]) -> Any:
        if member == "remember":
            return self._remember(target, *args, **keywords)
        if member == "skim":  # The conversation has one thread.
            return target.skim(*args, **keywords, in_turn=True)
        result = super().perform(target, member, args, keywords)
        if member == "with_crop":
            self._altered.add(result)
            if len(self._altered) > _MAX_ALTERED:
                raise PluginError(f"It holds more than {_MAX_ALTERED} results of `with_crop`.")
        return result

    def words_for(self, error: BaseException) -> str:
        """These two can quote an image's path or UID."""
        if isinstance(error, UnreadableTimePointError):
            return "No plane of this time point can be read."
        return str(error.strerror) if isinstance(error, OSError) else words_of(error)

    def share(self, array: NDArray[Any]) -> int | None:
        return shared(array)

    def _remember(self, point: Any, key: str, compute: Callable[[], Floats]) -> Any:
        """Under the plugin's name, so that none can read or spoil what another remembers."""

        def checked() -> Floats:
            if (array := np.array(compute())).dtype.kind not in "biuf":
                raise TypeError("`remember` keeps only an array of numbers.")
            if array.nbytes > _MAX_REMEMBERED_BYTES:
                raise ValueError(f"`remember` keeps {_MAX_REMEMBERED_BYTES >> 20} MB at most.")
            return array

        return point.remember(repr((self._plugin, key)), checked)
