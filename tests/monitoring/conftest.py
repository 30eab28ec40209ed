import logging
import sys
import threading
import warnings

import pytest
import structlog


@pytest.fixture(autouse=True)
def _log_as_it_was(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)
    monkeypatch.setattr("faulthandler.enable", lambda file: None)
    before = structlog.get_config()
    yield
    structlog.configure(**before)
