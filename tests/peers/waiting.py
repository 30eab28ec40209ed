import socket
import time
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    """Poll until `condition()` is true, and return its value."""
    deadline, spent = time.monotonic() + seconds, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        # A costly look would otherwise take the processor from what it is waiting for.
        time.sleep(min(max(5 * (time.thread_time() - spent), 0.02), 0.3))
        spent = time.thread_time()
    return value


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True
