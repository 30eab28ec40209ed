"""The installed command, run as a user would run it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from embryonode.store.place import Place
from embryonode.store.running.overview import overview
from tests.peers.waiting import wait_for

EMBRYONODE = Path(sys.executable).with_name("embryonode")
PATIENT_ID = "MRN-4711"
ID_SYSTEM = "https://clinic.example/patient-id"


def run(*arguments, program=EMBRYONODE, cwd=None):
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def destinations(orthanc, medplum):
    pacs = {"ae_title": orthanc.ae_title, "host": "127.0.0.1", "port": orthanc.dicom_port}
    ehr = {"url": medplum.url, "release": "all", "patient_id_system": ID_SYSTEM}
    return [{"name": "pacs", "kind": "dicom", **pacs}, {"name": "ehr", "kind": "fhir", **ehr}]


def write_config(folder, models_dir, *tables, quiet_seconds=1):
    lines = [f"models_dir = {json.dumps(str(models_dir))}"]
    lines += ["[dicom]", "port = 0", f"quiet_seconds = {quiet_seconds}"]
    lines += ["[monitoring]", "port = 0"]
    lines += ["[web]", "port = 0", "[explanations]", "automatic = false"]
    lines += ["[cohort]", "quiet_seconds = 86400"]  # So that what is counted is embryos' reports.
    for table in (*tables, {"name": "export", "kind": "folder", "path": "out"}):
        lines += ["[[destinations]]", *(f"{key} = {json.dumps(v)}" for key, v in table.items())]
    (folder / "node.toml").write_text("\n".join(lines))
    return folder / "node.toml"


def events(log, name=None):
    """The whole lines of a log of `serve`, or those of one event."""
    lines = log.read_text().split("\n")[:-1]
    found = [json.loads(line) for line in lines if line.startswith("{")]
    return [event for event in found if name in (None, event["event"])]


@dataclass
class Served:
    process: subprocess.Popen
    folder: Path
    port: int

    @property
    def log(self):
        return (self.folder / "node.log").read_text()

    def events(self, name=None):
        return events(self.folder / "node.log", name)

    def ask(self, path):
        """The answer of /healthz, /readyz or /metrics."""
        port = self.events("monitoring")[0]["port"]
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=30)

    def status(self):
        return overview(Place(self.folder / "var"))

    def settled(self):
        """The status once nothing is left to analyse, draw or send."""

        def idle():
            assert self.process.poll() is None, self.log
            status = self.status()
            return status.is_settled and status

        return wait_for(idle, "the node to finish its work", seconds=180)


@contextmanager
def serving(config, program=EMBRYONODE, *, under=(), **options):
    """`under` is a command that runs it, and `options` are Popen's."""
    log = config.with_name("node.log")
    with log.open("w") as file:
        process = subprocess.Popen(
            [*under, program, "serve", "--config", config],
            stderr=file,
            cwd=config.parent,
            **options,
        )

    def listening():
        assert process.poll() is None, log.read_text()
        return events(log, "listening")

    try:
        yield Served(process, config.parent, wait_for(listening, "the node", seconds=90)[0]["port"])
    finally:
        process.kill()
        process.wait()


def charted(medplum, identifier):
    """Each finding's Observations, for the embryo with this name."""
    [specimen] = medplum.search("Specimen", identifier=identifier)
    by_code = {}
    for observation in medplum.search("Observation", specimen=f"Specimen/{specimen['id']}"):
        by_code.setdefault(observation["code"]["coding"][0]["code"], []).append(observation)
    return by_code


def chart_versions(medplum):
    """Every resource's version, which any write would change."""
    kinds = ("DiagnosticReport", "Observation", "Specimen", "ImagingStudy", "Device", "Provenance")
    return {
        (kind, each["id"]): each["meta"]["versionId"]
        for kind in kinds
        for each in medplum.search(kind)
    }


def value(observation):
    if quantity := observation.get("valueQuantity"):
        return quantity["value"]
    return observation["valueCodeableConcept"]["coding"][0]["code"].partition(":")[2]
