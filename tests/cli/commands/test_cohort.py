"""`analyze` on a dish, with scripted findings."""

import json
from types import SimpleNamespace

import pytest
from pydicom import dcmread

from embryonode.analysis.runner import Runner
from embryonode.cli.commands.analyze import analysing
from tests.exports.folders import SLIDE, write
from tests.ranking.members import blastocyst, member, stage
from tests.report.samples import found

NOTE = "Graded in the sharpest plane."
WELLS = {
    "1": blastocyst("", "4BB"),
    "2": blastocyst("", "4AA"),
    "3": blastocyst("", "4AA"),
    "4": member("", stage("empty")),
    "5": member(
        "",
        stage("morula"),
        found("video-grade", "fair", note=NOTE),
        found("blastocyst-probability", 0.5, note=NOTE),
        found("diameter", withheld="No pixel size.", note="It needs a scale."),
    ),
}


@pytest.fixture(autouse=True)
def scripted(monkeypatch, composer):
    def analyse(self, record, progress):
        return WELLS[record.specimen.well or "1"].analysis

    monkeypatch.setattr(Runner, "analyse", analyse)
    at_hand = SimpleNamespace(compose=lambda *case: composer.compose(*case[:2]), stop=lambda: None)
    monkeypatch.setattr(analysing, "ComposerWorker", lambda *_: at_hand)
    monkeypatch.setenv("COLUMNS", "300")


def dish(folder, *wells, slide=""):
    return write(folder, *(f"well{w}/{slide}_WELL{w}_RUN{r}.jpg" for w in wells for r in (1, 2, 3)))


def lines(run, *arguments):
    status, output, errors = run("analyze", *arguments, "--json")
    assert status == 0, errors
    return [json.loads(line) for line in output.splitlines()]


def ranks(results):
    return [each["cohort"] and each["cohort"]["rank"] for each in results]


def test_a_dish_ends_with_its_ranking_and_a_note_is_shown_once(run, tmp_path):
    (manifest := tmp_path / "m.csv").write_text("file,PN\nwell2,2PN\nwell3,3 PN")
    status, output, _ = run("analyze", dish(tmp_path, 1, 2, 3, 4, 5), "--manifest", manifest)
    embryos, ranking = output.split("Cohort summary, one dish")
    rows = [line.split()[:3] for line in ranking.splitlines() if " well " in line[:20]]
    assert [(row[0], row[2]) for row in rows] == [
        ("1", "2"),
        ("2", "1"),
        ("3", "5"),
        ("unranked", "3"),
    ]
    assert "Above well 1 by trophectoderm: A against B." in ranking
    assert "Fertilisation was not checked for well 1, well 5." in ranking
    assert (status, embryos.count(NOTE), embryos.count("It needs a scale.")) == (0, 1, 1)


def test_each_json_line_carries_its_rank_within_its_own_dish(run, tmp_path):
    results = lines(run, dish(tmp_path / "a", 1, 2, 3, 4), dish(tmp_path / "b", 1, 5))
    assert ranks(results) == [3, 1, 1, None, 1, 2]
    assert [each["cohort"]["tied"] for each in results[:3]] == [False, True, True]
    assert len({each["cohort"]["id"] for each in results if each["cohort"]}) == 2


def test_a_manifests_patients_and_cycles_are_ranked_apart(run, tmp_path):
    rows = "file,patient,cycle\nwell1,A,1\nwell2,B,1\nwell3,A,2\nwell5,A,1"
    (manifest := tmp_path / "m.csv").write_text(rows)
    results = lines(run, dish(tmp_path, 1, 2, 3, 5), "--manifest", manifest)
    assert {each["embryo"]: each["cohort"]["rank"] for each in results} == {
        "well 1": 1,
        "well 2": 1,
        "well 3": 1,
        "well 5": 2,
    }


def test_loose_photographs_are_ranked_only_when_their_cycle_is_named(run, tmp_path):
    write(tmp_path, "a.jpg", "b.jpg")
    _, output, errors = run("analyze", tmp_path, "--each")
    assert ("Cohort" in output, "--cycle" in errors) == (False, True)
    assert ranks(lines(run, tmp_path, "--each", "--cycle", "7")) == [1, 1]


def test_out_gets_the_summary_of_a_converted_dish_in_the_configured_order(run, tmp_path):
    (manifest := tmp_path / "m.csv").write_text("file,fate\nwell3,Transferred")
    export, dicom, out = (
        dish(tmp_path / "export", 1, 2, 3, slide=SLIDE),
        tmp_path / "d",
        tmp_path / "o",
    )
    assert (
        run("convert", export, "--out", dicom, "--patient-id", "P-1", "--manifest", manifest)[0]
        == 0
    )
    (config := tmp_path / "node.toml").write_text('[cohort]\norder = ["blastulation-day"]')
    results = lines(run, dicom, "--out", out, "--config", config)
    assert (ranks(results), results[2]["facts"]["fate"]) == ([1, 1, None], "transferred")
    report, bundle, summary, pdf = sorted(out.glob("cohort-*"))
    assert pdf.suffix == ".pdf"
    assert dcmread(report).PatientID == "P-1"
    assert "Embryo well 3: unranked" in bundle.read_text()
    assert [each["rank"] for each in json.loads(summary.read_text())["embryos"]] == [1, 1, None]
