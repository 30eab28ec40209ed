"""Real images go from files through Orthanc to the node, and its results to Orthanc and Medplum."""

import csv
import json
import signal
from contextlib import contextmanager
from pathlib import Path

import pydicom
import pytest
import sqlalchemy as sa

from embryonode.sdk.standard import STAGE
from embryonode.store.folder import visit
from embryonode.store.place import Place
from embryonode.store.tables import deliveries
from tests.end_to_end.commands import (
    PATIENT_ID,
    chart_versions,
    charted,
    destinations,
    run,
    serving,
    value,
    write_config,
)
from tests.end_to_end.installing import contents, installed, packages_of, wheel
from tests.peers.validators import dciodvfy, fhir_faults, sr_faults
from tests.requirements import ROOT

STAGES = [choice.value for choice in STAGE.choices]
SHIFTS_HOURS = (0, 8)


@pytest.fixture(scope="module")
def truth(data):
    """AA83-7's published labels. The staging model was trained without this embryo."""
    with (data / "nantes/frames.csv").open() as file:
        frames = [row for row in csv.DictReader(file) if row["embryo"] == "AA83-7"]
    assert frames[-1]["phase"] == "t8"
    t2 = next(float(row["hours"]) for row in frames if row["phase"] == "t2")
    return {"start": float(frames[0]["hours"]), "t2": t2, "stage": "8+-cell"}


@pytest.fixture(scope="module")
def programs(repository, tmp_path_factory):
    """Those of the wheel, installed outside the checkout."""
    folder = tmp_path_factory.mktemp("release")
    return installed(wheel(repository, folder / "dist"), folder / "venv")


@contextmanager
def do_the_job(command, folder, data, truth, models_dir, orthanc, medplum):
    """Convert, store in Orthanc, forward to the node, check what comes back, and stop."""
    stack = sorted(data.glob("stork/test/good_*.jpg"))
    converted = folder / "converted"
    convert = ("convert", "--out", converted, "--patient-id", PATIENT_ID, "--cycle", "C1")
    config = write_config(folder, models_dir, *destinations(orthanc, medplum))
    with serving(config, command) as node:
        run(*convert, *stack, "--embryo-id", "stork", "--start-hours", 110, program=command)
        for shift in SHIFTS_HOURS:
            run(
                *(*convert, data / "nantes/sequences/AA83-7", "--embryo-id", f"nantes+{shift}"),
                *("--start-hours", truth["start"] + shift, "--interval-minutes", 15),
                program=command,
            )
        orthanc.add_modality("EMBRYONODE_SEND")
        orthanc.add_modality("EMBRYONODE", node.port)
        run(
            "send",
            converted,
            "--ae-title",
            "ORTHANC",
            "--port",
            orthanc.dicom_port,
            program=command,
        )
        for series in orthanc.http.get("/series").json():
            orthanc.forward("EMBRYONODE", [series])
        node.settled()

        status = json.loads(run("status", "--json", "--config", config, program=command))
        assert status["instances"] == len(stack) + 285 * len(SHIFTS_HOURS)
        assert status["embryo_problems"] + status["delivery_problems"] == []
        assert len(orthanc.instances(Modality="SR")) == 1 + len(SHIFTS_HOURS)
        assert len(medplum.search("DiagnosticReport")) == 1 + len(SHIFTS_HOURS)
        assert value(charted(medplum, "stork")["stage"][0]).endswith("blastocyst")
        for shift in SHIFTS_HOURS:
            findings = charted(medplum, f"nantes+{shift}")
            [stage], [t2] = findings["stage"], findings["t2"]
            assert abs(STAGES.index(value(stage)) - STAGES.index(truth["stage"])) <= 1
            assert value(t2) == pytest.approx(truth["t2"] + shift, abs=2)
        yield node

        node.process.send_signal(signal.SIGTERM)
        assert node.process.wait(30) == 0
        assert [
            text for text in (PATIENT_ID, "Traceback", '"level": "error"') if text in node.log
        ] == []


def test_results_are_right_valid_and_land_once(
    programs, tmp_path, data, truth, models_dir, orthanc, medplum
):
    job = (tmp_path, data, truth, models_dir, orthanc, medplum)
    with do_the_job(programs / "embryonode", *job) as node:
        assert "torch" not in Path(f"/proc/{node.process.pid}/maps").read_text()

        # As if the node had crashed before it could record that each report arrived.
        chart, stored = chart_versions(medplum), set(orthanc.instances())
        exported = sorted((tmp_path / "out").iterdir())
        with visit(Place(tmp_path / "var")) as store, store.index.writing() as connection:
            connection.execute(sa.update(deliveries).values(state="failed"))
        assert "deliveries 18" in run("retry", "--config", tmp_path / "node.toml")
        assert node.settled().deliveries["delivered"] == 9
        assert (chart_versions(medplum), set(orthanc.instances())) == (chart, stored)
        assert sorted((tmp_path / "out").iterdir()) == exported

        # A PACS that forwards everything sends the images again, and our own reports too.
        before = node.status()
        orthanc.forward("EMBRYONODE", orthanc.instances(SeriesDescription="stork"))
        orthanc.forward("EMBRYONODE", orthanc.instances(Modality="SR"))
        assert node.status() == before

    reports = []
    for instance in orthanc.instances(Modality="SR"):
        reports.append(tmp_path / f"{instance}.dcm")
        reports[-1].write_bytes(orthanc.fetch(instance))
    images = sorted((tmp_path / "converted").iterdir())
    studies = {pydicom.dcmread(path).StudyInstanceUID for path in images}
    assert {pydicom.dcmread(path).StudyInstanceUID for path in reports} == studies
    bundles = [json.loads(path.read_text()) for path in tmp_path.glob("out/*.fhir.json")]
    assert [fault for image in images for fault in dciodvfy(image)] == []
    assert sr_faults(*reports) == []
    assert [fhir_faults(bundle, medplum) for bundle in bundles] == [[], [], []]


def test_the_installed_node_takes_nothing_from_the_checkout(programs, tmp_path):
    where = (
        "import embryonode, embryonode_plugins, importlib.metadata as m, sys; "
        "print(*embryonode.__path__, *embryonode_plugins.__path__, "
        "m.distribution('embryonode').locate_file('x'), sep='\\n'); "
        f"assert {str(ROOT / 'node')!r} not in sys.path"
    )
    found = run("-c", where, program=programs / "python", cwd=tmp_path).splitlines()
    assert [Path(path).parent for path in found] == [packages_of(programs.parent)] * 3


def test_an_install_from_a_git_url_is_that_of_the_wheel(programs, repository, tmp_path):
    from_git = installed(f"git+{repository.as_uri()}", tmp_path / "venv")
    files = contents(from_git.parent)
    assert files == contents(programs.parent)
    assert {".py", ".onnx"} <= {path.suffix for path in files}
    assert "serve" in run("--help", program=from_git / "embryonode", cwd=tmp_path)
