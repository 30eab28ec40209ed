"""Waits to be told to stop, by Ctrl-C or by a service manager."""

import os
import select
import signal
from collections.abc import Callable


def stop_signals() -> Callable[[float | None], bool]:
    """From now on SIGINT and SIGTERM are only noted. The result waits some seconds for one."""
    # Any thread may get a signal, and the pipe wakes the main one whichever does.
    signalled, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return lambda seconds: bool(select.select([signalled], [], [], seconds)[0])
