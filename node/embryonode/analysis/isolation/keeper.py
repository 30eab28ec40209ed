"""Run as a script, between the node and a plugin's process, with the standard library alone.

It ends the plugin and all that the plugin started when their memory passes the limit, when the
plugin's process ends, or when the node's end of the lifeline closes, as it does after `kill -9`.
A process does this rather than a thread, which would die with the node.
"""

import ctypes
import os
import resource
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_LOOK_EVERY_SECONDS = 0.05
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_FILLED = (b"RssAnon:", b"RssShmem:", b"VmSwap:")
"""Not reserved address space, nor mapped libraries: torch has gigabytes of both."""


def keep(lifeline: socket.socket, channel: int, megabytes: int, command: list[str]) -> str:
    """A byte on the lifeline asks for the peak since it last asked. Returns how it ended."""
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)  # Orphans, daemons too, stay among its descendants.

    def prepare() -> None:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # If the machine runs out first, Linux then picks the plugin.
            Path("/proc/self/oom_score_adj").write_text("1000")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold images.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # Each shared array takes one.

    plugin = subprocess.Popen(command, pass_fds=[channel], preexec_fn=prepare)
    os.close(channel)
    peak = 0
    while True:
        is_asked = bool(select.select([lifeline], [], [], _LOOK_EVERY_SECONDS)[0])
        if is_asked and not lifeline.recv(1):
            return "stopped 0"
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == plugin.pid:
                return f"ended {os.waitstatus_to_exitcode(ended[1])}"
        peak = max(peak, filled := sum(map(_kilobytes, _descendants(os.getpid()))))
        if filled > megabytes << 10:
            return f"full {filled}"
        if is_asked:
            lifeline.send(f"peak {peak}".encode())
            peak = 0


def _descendants(pid: int) -> list[int]:
    children = []
    with suppress(OSError):  # It has just ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += [int(each) for each in (thread / "children").read_bytes().split()]
    return [*children, *(each for child in children for each in _descendants(child))]


def _kilobytes(pid: int) -> int:
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_bytes().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(_FILLED))
    return 0


def _end_all() -> None:
    while victims := _descendants(os.getpid()):
        for pid in victims:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        os.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: None)
    line = socket.socket(fileno=int(sys.argv[1]))
    try:
        line.send(keep(line, int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]).encode())
    except ConnectionError:
        pass  # The node has gone.
    finally:
        _end_all()
        os.killpg(0, signal.SIGKILL)  # For a kernel that does not list a process's children.
