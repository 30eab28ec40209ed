from contextlib import ExitStack
from io import BytesIO

import pytest
from pydicom import dcmread
from structlog.testing import capture_logs

from embryonode.intake.listener import Listener


@pytest.fixture
def listen():
    """Start a listener that keeps what it receives in `.received`."""
    with ExitStack() as stack:

        def start(receive=None, **options):
            received = []

            def keep(content, sender, called):
                source = BytesIO(content) if isinstance(content, bytes) else content
                received.append((dcmread(source), sender))

            listener = Listener("NODE", "127.0.0.1", 0, receive or keep, **options)
            listener.received = received
            listener.start()
            stack.callback(listener.stop)
            return listener

        yield start


@pytest.fixture
def logged():
    """`logged(event, field)` gives that field of each such event so far."""
    with capture_logs() as lines:
        yield lambda event, field="reason": [
            line[field] for line in lines if line["event"] == event and field in line
        ]
