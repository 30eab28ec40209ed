"""A whole node with scripted plugins, in a process that can be killed and that starts quickly."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from tests.pipeline.scripted import ScriptedRunner

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [f"embryonode.pipeline.{each}" for each in ("node", "working", "listening")]
)


@dataclass
class _UnhurriedRunner(ScriptedRunner):
    def analyse(self, record, only=None):
        analysis = super().analyse(record, only)
        time.sleep(0.1)  # Long enough to be killed in.
        return analysis


class Life:
    """Its log goes to `folder`, as do the marks of its `ScriptedRunner`."""

    def __init__(self, settings, folder, roles=("intake", "worker", "web")):
        folder.mkdir(exist_ok=True)
        self.folder, self._port = folder, None
        self._started, theirs = _PROCESSES.Pipe()
        self.process = _PROCESSES.Process(target=_live, args=(settings, folder, roles, theirs))
        self.process.start()
        theirs.close()

    @property
    def log(self):
        return (self.folder / "node.log").read_text()

    def port(self):
        """Waits until it has started."""
        if self._port is None:
            with suppress(EOFError):
                self._port = self._started.recv() if self._started.poll(120) else None
            assert self._port is not None, self.log
        return self._port

    def signal(self, number, *, children_too=True):
        if children_too:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.signal(signal.SIGKILL)
        self.process.join()
        self._started.close()


def _live(settings, folder, roles, started):
    from embryonode import logs
    from embryonode.cli.stopping import stop_signals
    from embryonode.config import Config
    from embryonode.pipeline.node import running_node

    os.setsid()
    os.dup2(os.open(folder / "node.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    logs.configure()
    wait_for_stop = stop_signals()
    runner = partial(_UnhurriedRunner, folder)
    with running_node(Config(**settings), roles, make_runner=runner) as node:
        started.send(node.port)
        wait_for_stop(None)
