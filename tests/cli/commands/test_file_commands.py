"""`analyze`, `convert` and `send`, as a person calls them."""

import json

import pytest
from pydicom import dcmread

from embryonode.analysis.loading import plugins
from embryonode.analysis.runner import Runner
from tests.exports.folders import SLIDE, write
from tests.peers.orthanc import running_orthanc
from tests.peers.validators import dciodvfy
from tests.peers.waiting import free_port
from tests.rendering.drawn import EXPLANATION


@pytest.fixture
def export(tmp_path):
    return write(
        tmp_path / "export", *(f"{SLIDE}_WELL{w}_RUN{r}.jpg" for w in (1, 2) for r in (1, 2))
    )


@pytest.fixture
def blastocyst(data):
    return sorted((data / "stork/train/good").glob("33996213_*"))


def test_a_converted_dish_lands_in_orthanc_as_one_study_also_when_sent_twice(run, export, tmp_path):
    out = tmp_path / "dicom"
    assert run("convert", export, "--out", out, "--patient-id", "P-1", "--accession", "A7")[0] == 0
    with running_orthanc(tmp_path / "orthanc") as orthanc:
        orthanc.add_modality("EMBRYONODE_SEND")
        for _ in range(2):
            sent = run("send", out, "--port", orthanc.dicom_port, "--ae-title", "ORTHANC")
            assert sent == (0, "ORTHANC stored 4 of 4 files.\n", "")
        stored = [orthanc.dataset(each) for each in orthanc.instances(AccessionNumber="A7")]
    assert len(stored) == 4
    assert len({each.StudyInstanceUID for each in stored}) == 1
    assert len({each.SeriesInstanceUID for each in stored}) == 2


def test_convert_says_when_another_patients_files_stay_in_the_folder(run, export, tmp_path):
    convert = ("convert", export, "--out", tmp_path / "out", "--cycle", "C1", "--patient-id")
    assert [run(*convert, "P-1")[2], run(*convert, "P-1")[2]] == ["", ""]
    assert "also holds 4 DICOM files from before" in run(*convert, "P-2")[2]


def test_convert_says_when_it_replaces_another_picture(run, tmp_path):
    first, second = (write(tmp_path / name, "day5.jpg", seed=name) for name in ("a", "b"))
    named = ("--out", tmp_path / "out", "--patient-id", "P-1", "--cycle", "C", "--embryo-id", "E1")
    named += ("--start-hours", 116)
    assert run("convert", first, *named)[2] == ""
    assert run("convert", first, *named, "--pixel-size-um", 0.6)[2] == ""
    assert "held another picture" in run("convert", second, *named)[2]


def test_convert_names_a_bad_file_writes_the_rest_and_fails(run, export, tmp_path):
    bad = export / f"{SLIDE}_WELL1_RUN2.jpg"
    bad.write_bytes(bad.read_bytes()[:-100])
    status, _, errors = run("convert", export, "--out", tmp_path / "out", "--patient-id", "P-1")
    assert status == 1
    assert f"{bad.name} cannot be read: it is cut short" in errors
    assert len(list((tmp_path / "out").iterdir())) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--patient-id"),
        (("--patient-id", "P-1", "--accession", "A" * 17), "--accession"),
        (("--patient-id", "P-1"), "several dishes"),
    ],
)
def test_convert_refuses_before_it_writes_anything(options, cause, run, export, tmp_path):
    write(export, "D2025.01.01_S01056_I4778_WELL1_RUN1.jpg")
    status, _, errors = run("convert", export, "--out", tmp_path / "out", *options)
    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert cause in errors


def test_send_says_what_to_do_about_image_files_and_a_dead_peer(run, export, tmp_path):
    status, _, errors = run("send", export, "--port", free_port())
    assert status == 1
    assert "embryonode convert" in errors
    run("convert", export, "--out", tmp_path / "out", "--patient-id", "P-1")
    status, output, errors = run("send", tmp_path / "out", "--port", free_port())
    assert (status, output) == (1, "EMBRYONODE stored 0 of 4 files.\n")
    assert "does not answer" in errors


@pytest.mark.usefixtures("models_dir")
def test_json_is_all_of_standard_output_and_a_bad_file_loses_no_other(
    run, blastocyst, tmp_path, monkeypatch
):
    load = plugins.load_plugins
    monkeypatch.setattr(plugins, "load_plugins", lambda **given: print("chatter") or load(**given))
    (bad := tmp_path / "bad.jpg").write_text("no image")
    status, output, errors = run("analyze", bad, *blastocyst, "--json", "--start-hours", 110)
    results = {line["source"]: line for line in map(json.loads, output.splitlines())}
    assert [each["value"] for each in results.pop(str(bad))["findings"] if each["value"]] == []
    [result] = results.values()
    [stage] = (each for each in result["findings"] if each["code"] == "stage")
    assert (stage["value"], stage["at_hours"]) == ("blastocyst", 110)
    assert status == 1
    assert "bad.jpg cannot be read" in errors


@pytest.mark.usefixtures("models_dir")
def test_out_gets_reports_only_for_dicom_that_shows_an_embryo(run, blastocyst, tmp_path):
    noise = write(tmp_path, "[bold]noise\x1b.png") / "[bold]noise\x1b.png"
    run("convert", *blastocyst, noise, "--out", tmp_path / "dicom", "--patient-id", "P-1")
    out = tmp_path / "out"
    status, table, _ = run("analyze", tmp_path / "dicom", noise, blastocyst[0], "--out", out)
    assert status == 0
    assert "Blastocyst" in table
    assert "[bold]noise?.png" in table
    [report], [bundle] = out.glob("*.dcm"), out.glob("*.fhir.json")
    assert len(list(out.glob("*.json"))) == 4 + 1
    assert (dcmread(report).PatientID, dciodvfy(report)) == ("P-1", [])
    assert json.loads(bundle.read_text())["type"] == "transaction"
    assert [len(list(out.glob(each))) for each in ("*.pdf", "*_fused.png")] == [2, 2]
    attached = [dcmread(path) for path in out.glob("attachments/*.dcm")]
    assert [each.PatientID for each in attached] == ["P-1"] * 3


@pytest.mark.usefixtures("models_dir")
def test_lime_writes_its_sheet_or_says_why_not_and_no_picture_is_analysed_again(
    run, blastocyst, tmp_path, monkeypatch
):
    def explain(_, record, analysis, code):
        about = {"code": code, "value": analysis.finding(code).value, "time_point": 0}
        unfaithful = record.stacks[0].central_plane.path == blastocyst[0]
        low = {"regions": (), "withheld": "Its fidelity is low."} if unfaithful else {}
        return EXPLANATION.model_copy(update=about | low)

    monkeypatch.setattr(Runner, "explain", explain)
    status, _, errors = run("analyze", *blastocyst[:2], "--each", "--lime", "--out", tmp_path)
    assert (status, len(list(tmp_path.glob("*_lime-*.png")))) == (0, 1)
    assert f"{blastocyst[0].name}: no LIME sheet is shown. Its fidelity is low." in errors
    status, output, errors = run("analyze", tmp_path, "--each", "--json")
    assert (status, output) == (1, "")
    assert "it is a picture of a result" in errors


def test_lime_needs_somewhere_to_write(run, export):
    status, _, errors = run("analyze", export, "--lime")
    assert status == 1
    assert "--out" in errors
