import logging
import sys
import threading
import warnings

import pytest


@pytest.fixture(autouse=True)
def _hooks_as_they_were(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)
    monkeypatch.setattr("faulthandler.enable", lambda file: None)
