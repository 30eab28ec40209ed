import errno
import json
import logging
import os
import subprocess
import threading
import warnings
from pathlib import Path

import pytest
import structlog

from embryonode import logs
from embryonode.config.monitoring import MonitoringSettings
from embryonode.monitoring.gathering import LONGEST_LINE, gathered_log
from embryonode.worker import Worker

log = structlog.get_logger("embryonode.test")


def chatty():
    def answer(text):
        os.write(2, text)
        log.info("answered")

    return answer


@pytest.fixture
def lines(capfd):
    return lambda: [json.loads(line) for line in capfd.readouterr().err.splitlines()]


def gathered(count=lambda event: None, **settings):
    return gathered_log(MonitoringSettings(**settings), count)


def test_a_workers_lines_are_json_and_name_the_embryo_that_it_was_asked_about(lines):
    with gathered():
        worker = Worker(chatty, 60, job="analysis")
        with logs.about(embryo=7):
            worker.ask(b"no end of line \xff")
        worker.ask(b"")
        worker.stop()
    said = [(each["event"], each.get("text") or each.get("correlation_id")) for each in lines()]
    assert said == [
        ("printed", "no end of line \ufffd"),
        ("answered", "embryo-7"),
        ("worked", "embryo-7"),
        ("answered", None),
    ]


def test_what_is_printed_stays_text_and_a_flood_is_cut_into_lines(lines):
    counted = []
    with gathered(lambda event: counted.append(event["event"])):
        subprocess.run(["echo", '{"event": "received"}'], stdout=2, check=True)
        os.write(2, b"\x1e[1]\n" + b"x" * 20 * LONGEST_LINE + b"\n")
    assert counted == ["printed"] * 22
    assert max(len(each["text"]) for each in lines()) == LONGEST_LINE


def test_a_level_hides_lines_and_still_counts_them_and_text_can_be_asked_for(capfd):
    counted = []
    with gathered(counted.append, log_level="warning", log_format="text"):
        log.info("received", embryo=1)
        log.warning("assessed", embryo=1)
    [line] = capfd.readouterr().err.splitlines()
    assert line.endswith("level=warning event=assessed embryo=1 correlation_id=embryo-1")
    assert len(counted) == 2


def test_crashes_warnings_and_libraries_lines_lose_the_values_that_they_quote(lines):
    def crash():
        raise OSError(errno.ENOSPC, "Full", "Testerson")

    with gathered():
        thread = threading.Thread(target=crash)
        thread.start()
        thread.join()
        warnings.simplefilter("always")
        warnings.warn("Testerson", stacklevel=1)
        logging.getLogger("some").error("No %s", "Testerson", exc_info=KeyError("Testerson"))
    found = lines()
    names = ["crashed", "library warning", "library message"]
    assert [each["event"] for each in found] == names
    assert found[0]["error"].startswith("OSError ENOSPC at test_gathering.py")
    assert "Testerson" not in str(found)


def test_a_log_that_cannot_be_written_stops_no_work_and_no_counting():
    counted, real = [], os.dup(2)
    with Path("/dev/full").open("w") as full:
        os.dup2(full.fileno(), 2)
        try:
            with gathered(counted.append):
                log.info("received")
                os.write(2, b"printed\n")
        finally:
            os.dup2(real, 2)
            os.close(real)
    assert len(counted) == 2
