import json
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from pydicom import dcmread
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.demo.cohort import LAST_HOURS
from embryonode.domain.wording import SIMULATED
from embryonode.simulator import Simulation
from tests.end_to_end.commands import EMBRYONODE, run


def reports_in(out):
    return [path for path in out.glob("pacs/*.dcm") if dcmread(path).Modality == "SR"]


@contextmanager
def at_a_terminal(*arguments):
    """Gives a function that reads up to a line with some text. It must end well at Ctrl-C."""
    ours, theirs = pty.openpty()
    plain = os.environ | {"TERM": "dumb", "COLUMNS": "80"}
    command = subprocess.Popen([EMBRYONODE, *arguments], stdout=theirs, env=plain, process_group=0)
    os.close(theirs)

    def read_until(text):
        lines = [screen.readline()]
        while text not in lines[-1]:
            lines.append(screen.readline())
        return "".join(lines)

    with os.fdopen(ours) as screen:
        try:
            yield read_until
            os.killpg(command.pid, signal.SIGINT)
            assert command.wait(60) == 0
        finally:
            command.kill()


@pytest.mark.usefixtures("models_dir")
def test_a_simulated_cohort_comes_back_answered_and_marked_as_simulated(tmp_path):
    with at_a_terminal("demo", "--out", tmp_path) as read_until:
        printed = read_until("Ctrl-C")
        link = re.search(r"One-time login: (\S+)", printed)[1]
        with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
            assert "DEMO-1" in browser.get(link).text
            browser.cookies.clear()
            assert browser.get(link).status_code == 401
        assert link not in read_until("secret=")
    assert str(tmp_path / "pacs") in printed
    assert str(tmp_path / "export") in printed
    t2_printed = re.findall(r"Time to 2 cells \(t2\) +([\d.]+)", printed)
    t2_true = [Simulation(well).times["t2"] for well in LAST_HOURS]
    assert list(map(float, t2_printed)) == pytest.approx(t2_true, abs=2)
    ranking = printed.partition("Cohort summary, cycle DEMO")[2]
    assert re.findall(r"^(?:\d|unranked)[^E]*(E\d)", ranking, re.MULTILINE)[2:] == ["E3"]
    assert "Cohort summaries issued: 1." in ranking
    reports = [path.read_bytes() for path in reports_in(tmp_path)]
    assert [SIMULATED.encode() in each for each in reports] == [True] * 4
    bundles = [json.loads(path.read_text()) for path in tmp_path.glob("export/*.fhir.json")]
    assert ["HTEST" in str(each["entry"][0]["resource"]["meta"]) for each in bundles] == [True] * 4


@pytest.mark.usefixtures("models_dir")
def test_images_at_a_path_go_round_too(tmp_path, data):
    printed = run("demo", data / "stork/test", "--out", tmp_path)
    assert "The console stops now." in printed
    assert "Images received by C-STORE: 14. Reports issued: 2." in printed
    assert len(re.findall("Developmental stage +(Early b|B)lastocyst", printed)) == 2
    assert "simulated" not in printed.lower()
    assert len(reports_in(tmp_path)) == 2


@pytest.mark.parametrize(
    ("words", "message"), [(["--start-hours", "3"], "Give their PATH"), (["."], "nothing to send")]
)
def test_input_that_cannot_be_used_is_refused_before_anything_starts(
    words, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("embryonode.logs.configure", lambda level: None)
    assert message in str(CliRunner().invoke(app, ["demo", *words]).exception)
