"""The plugin's process: it imports the plugin when the node says so, and then answers calls."""

import ast
import os
import signal
import socket
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from embryonode.sdk.hooks import GROUP
from embryonode.sdk.hosting.errors import words_of
from embryonode.sdk.hosting.peer import Peer
from embryonode.sdk.hosting.proxies import OF_A_PLUGIN, OF_THE_NODE
from embryonode.sdk.hosting.references import Lent
from embryonode.sdk.hosting.wire import BrokenWireError, Wire
from embryonode.sdk.offers import Offered, PluginError, offered_by, require_sdk

_LIBRARIES = (
    "/embryonode/sdk/",
    "/pydantic/",
    "/pluggy/",
    "/numpy/",
    "/torch/",
    "/importlib/",
    "<frozen ",
)


class _Guest(Peer):
    def words_for(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not any(part in each.filename for part in _LIBRARIES)]
        if isinstance(error, PluginError) or not own:
            return words_of(error)
        place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
        return f"{words_of(error)[:400]} ({place})".lstrip()


def serve(channel: int) -> None:
    # systemd signals every process of the node, but only the node knows when to stop.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    os.set_inheritable(channel, False)
    wire = Wire(socket.socket(fileno=channel), takes_files=True)
    guest = _Guest(wire, Lent(OF_A_PLUGIN, is_lazy=False), OF_THE_NODE)
    with suppress(BrokenWireError):
        wire.send(guest.pack("return", _load))
        while True:
            guest.answer(guest.receive())


def _load(
    name: str,
    module: str | None,
    folders: Sequence[str],
    values: Mapping[str, Any],
    node_keys: Sequence[str],
) -> Offered:
    sys.path[:0] = folders
    found = [EntryPoint(name, module, GROUP)] if module else entry_points(group=GROUP, name=name)
    if len(points := {point.value: point for point in found}) > 1:
        raise PluginError(f"Several packages offer it: {', '.join(points)}. Uninstall all but one.")
    if not points:
        others = ", ".join(sorted(entry_points(group=GROUP).names)) or "none"
        raise PluginError(
            f"It is not installed in {sys.prefix}. The plugins there: {others}. "
            "Install it, or correct its name or its `environment`."
        )
    [point] = points.values()
    try:
        plugin = point.load()
    except Exception as error:
        for needed in _stated_versions(error, point.module):
            require_sdk(needed)
        raise
    return offered_by(plugin, name, values, node_keys)


def _stated_versions(error: Exception, module: str) -> list[object]:
    """Read from the source, since `SDK = 2` stands below the import that failed for want of it."""
    files = {
        frame.f_globals["__file__"]
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if f"{module}.".startswith(f"{frame.f_globals.get('__name__')}.")
    }
    stated = []
    for file in files:
        with suppress(OSError, SyntaxError, ValueError):
            for statement in ast.parse(Path(file).read_bytes()).body:
                match statement:
                    case ast.Assign([ast.Name("SDK")], ast.Constant(value)) | ast.AnnAssign(
                        ast.Name("SDK"), _, ast.Constant(value)
                    ):
                        stated.append(value)
    return [*stated]
