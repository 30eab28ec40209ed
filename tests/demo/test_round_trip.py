import json
import re

import pytest
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.demo.cohort import CULTURE_HOURS
from embryonode.domain.wording import SIMULATED
from embryonode.simulator import Simulation
from tests.end_to_end.commands import run


@pytest.mark.usefixtures("models_dir")
def test_a_simulated_cohort_comes_back_answered_and_marked_as_simulated(tmp_path):
    printed = run("demo", "--out", tmp_path)
    assert str(tmp_path / "pacs") in printed
    assert str(tmp_path / "export") in printed
    t2_printed = re.findall(r"Time to 2 cells \(t2\) +([\d.]+)", printed)
    t2_true = [Simulation(well).times["t2"] for well in CULTURE_HOURS]
    assert list(map(float, t2_printed)) == pytest.approx(t2_true, abs=2)
    ranking = printed.partition("Cohort summary, cycle DEMO")[2]
    assert re.findall(r"^(?:\d|unranked)[^E]*(E\d)", ranking, re.MULTILINE)[2:] == ["E3"]
    assert "Cohort summaries issued: 1." in ranking
    reports = [path.read_bytes() for path in tmp_path.glob("pacs/*.dcm")]
    assert [SIMULATED.encode() in each for each in reports] == [True] * 4
    bundles = [json.loads(path.read_text()) for path in tmp_path.glob("export/*.fhir.json")]
    assert ["HTEST" in str(each["entry"][0]["resource"]["meta"]) for each in bundles] == [True] * 4


@pytest.mark.usefixtures("models_dir")
def test_images_at_a_path_go_round_too(tmp_path, data):
    printed = run("demo", data / "stork/test", "--out", tmp_path)
    assert "Images received by C-STORE: 14. Reports issued: 2." in printed
    assert len(re.findall("Developmental stage +(Early b|B)lastocyst", printed)) == 2
    assert "simulated" not in printed.lower()
    assert len(list(tmp_path.glob("pacs/*.dcm"))) == 2


@pytest.mark.parametrize(
    ("words", "message"), [(["--start-hours", "3"], "Give their PATH"), (["."], "nothing to send")]
)
def test_input_that_cannot_be_used_is_refused_before_anything_starts(
    words, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("embryonode.logs.configure", lambda level: None)
    assert message in str(CliRunner().invoke(app, ["demo", *words]).exception)
