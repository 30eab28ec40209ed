"""The node's read-only arrays in shared memory, written once for all plugins.

Each is a sealed file without a name, so no plugin can change it, and Linux frees it with the
last process that holds it. The node holds it only while its caches hold the array.
"""

import fcntl
import os
import resource
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk.hosting.wire import MAX_FILES

_WORTH_SHARING_BYTES = 32 << 10
_held: dict[int, tuple[int, "weakref.finalize[Any, Any]"]] = {}
"""The file of each array and what closes it, by the array's `id`, least recently used first."""


def shared(array: NDArray[Any]) -> int | None:
    """None for one that is small, or made for this one call."""
    if array.flags.writeable or array.nbytes < _WORTH_SHARING_BYTES:
        return None
    key = id(array)
    _held[key] = entry = _held.pop(key, None) or _hold(array)
    # Half of the open files stay free for other work. One message's are never among the oldest.
    most = max(MAX_FILES, min(4096, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2))
    while len(_held) > most:
        _held[next(iter(_held))][1]()
    return entry[0]


def _hold(array: NDArray[Any]) -> tuple[int, "weakref.finalize[Any, Any]"]:
    file = os.memfd_create("embryonode-array", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    close = weakref.finalize(array, _let_go, id(array), file)
    with open(file, "wb", closefd=False) as stream:
        stream.write(np.ascontiguousarray(array).data)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK)
    return file, close


def _let_go(key: int, file: int) -> None:
    if _held.get(key, (None,))[0] == file:
        del _held[key]
    os.close(file)
