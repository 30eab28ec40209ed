import socket
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=30):
    """Poll until `condition()` is true, and return its value."""
    deadline, spent = time.monotonic() + seconds, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        # A costly look would otherwise take the processor from what it is waiting for.
        time.sleep(min(max(5 * (time.thread_time() - spent), 0.02), 0.3))
        spent = time.thread_time()
    return value
