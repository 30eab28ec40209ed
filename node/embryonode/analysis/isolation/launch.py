"""Starts a plugin's Python under its keeper, with nothing of the node's but the SDK."""

import os
import re
import signal
import socket
import subprocess
import sys
import weakref
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from embryonode.analysis.isolation import keeper
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import CLASSIFIER, Source
from embryonode.sdk.hosting import boot
from embryonode.sdk.hosting.wire import Wire
from embryonode.sdk.offers import PluginError

_PASSED_ON = re.compile(
    r"PATH|HOME|USER|TZ|LANG|LC_\w+|TMPDIR|XDG_CACHE_HOME|LD_LIBRARY_PATH"
    r"|\w+_NUM_THREADS|\w+_VISIBLE_DEVICES"
)
"""All other variables stay behind, since any of them may hold a password."""
_KEEPER_SECONDS = 10


class Launched:
    """It ends when it is dropped, too. With no environment of its own, it searches `path`."""

    def __init__(self, name: str, source: Source, table: PluginSettings, path: list[str]) -> None:
        if sys.platform != "linux":
            raise PluginError("Only on Linux can a plugin have a process of its own.")
        self._name, self._megabytes = name, table.memory_megabytes
        python = _python(name, table.environment)
        variables = {key: value for key, value in os.environ.items() if _PASSED_ON.fullmatch(key)}
        variables["PATH"] = f"{python.parent}{os.pathsep}{variables.get('PATH', os.defpath)}"
        variables["PYTHONSAFEPATH"] = "1"  # Or the script's folder would be searched for modules.
        variables["PYTHONHASHSEED"] = "0"  # Each start must offer the same, in the same order.
        if not table.environment:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        packages = ["embryonode", *[CLASSIFIER.partition(".")[0]] * (source.module == CLASSIFIER)]
        ours, channel = socket.socketpair()
        self._lifeline, lifeline = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lifeline.settimeout(_KEEPER_SECONDS)
        with channel, lifeline:
            ends = [lifeline.fileno(), channel.fileno()]
            keeping = [sys.executable, "-I", "-S", keeper.__file__, *ends, self._megabytes]
            hosting = [python, "-su", "-X", "faulthandler", boot.__file__, channel.fileno()]
            process = subprocess.Popen(
                [str(word) for word in (*keeping, *hosting, *map(_folder_of, packages))],
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a plugin prints belongs in the log, not in a command's output.
                env=variables,
                pass_fds=ends,
                start_new_session=True,  # Ctrl-C is for the node to act on.
            )
        self._keeper, self._overflow_kilobytes = process, 0
        self.wire = Wire(ours, takes_files=False)
        self.stop = weakref.finalize(self, _stop, process, self._lifeline, ours)

    @property
    def is_alive(self) -> bool:
        return self._keeper.poll() is None

    def peak_megabytes(self) -> float:
        """The most that its processes held since this was last asked."""
        with suppress(OSError):
            self._lifeline.send(b"?")
        word, kilobytes = self._hear(socket.MSG_PEEK)
        if word == "peak":  # Any other is its last word, which `ending` reads.
            self._hear()
        return (kilobytes if word in ("peak", "full") else self._overflow_kilobytes) / 1024

    def ending(self) -> str:
        word, number = self._hear()
        if word == "full":
            self._overflow_kilobytes = number
            return (
                f"It was stopped for using more than {self._megabytes} MB of memory. If it needs "
                f"more, raise plugins.{self._name}.memory_megabytes."
            )
        if word != "ended":
            return "Its process stopped answering."
        if number == boot.UNFIT_ENVIRONMENT:
            return (
                "Its environment cannot import the SDK. It needs Python 3.11 or later, with "
                "numpy, pydantic 2 and pluggy."
            )
        if number < 0:
            return f"Its process ended with signal {-number} ({signal.strsignal(-number)})."
        return f"Its process ended with status {number}."

    def _hear(self, flags: int = 0) -> tuple[str, int]:
        with suppress(OSError, ValueError):
            word, number = self._lifeline.recv(64, flags).decode().split()
            return word, int(number)
        return "", 0


def _python(name: str, environment: Path | None) -> Path:
    python = environment.absolute() / "bin/python" if environment else Path(sys.executable)
    if not os.access(python, os.X_OK):
        raise PluginError(
            f"plugins.{name}.environment: {environment} is not a virtual environment, since it has "
            "no bin/python. Make it with `python3 -m venv`."
        )
    return python


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent


def _stop(keeper: "subprocess.Popen[bytes]", *sockets: socket.socket) -> None:
    for each in sockets:
        each.close()
    with suppress(subprocess.TimeoutExpired):
        keeper.wait(_KEEPER_SECONDS)
