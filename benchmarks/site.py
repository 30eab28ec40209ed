"""What the benchmarks of a whole node share: `serve` beside Orthanc, and embryos to send it."""

import json
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import psutil
from pydicom import dcmread
from pydicom.filereader import read_file_meta_info

from embryonode.config import load_config
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert
from embryonode.models.downloads import default_models_dir
from tests.end_to_end.commands import serving
from tests.peers.orthanc import dcmtk_environment, running_orthanc
from tests.peers.waiting import free_port, wait_for

STORESCU = "/usr/bin/storescu"  # pynetdicom installs one of the same name.
SENDER = "INCUBATOR"
_PATIENT_ID = "MRN-TEMPLATE-00000"
_SAMPLE_SECONDS = 2
_CONFIG = """
models_dir = {models_dir}
models = {{ video_grade = {costem} }}
dicom = {{ port = 0, quiet_seconds = {quiet_seconds} }}
web = {{ port = 0 }}
monitoring = {{ port = 0 }}
destinations = [
    {{ name = "pacs", kind = "dicom", ae_title = "ORTHANC", host = "127.0.0.1", port = {port} }},
    {{ name = "export", kind = "folder", path = "out" }},
]
"""


def configure(folder, costem, quiet_seconds):
    """The defaults, explanations and summaries included, with a PACS and a folder to deliver to."""
    paths = {"models_dir": default_models_dir(), "costem": costem.resolve()}
    quoted = {name: json.dumps(str(path)) for name, path in paths.items()}
    text = _CONFIG.format(port=free_port(), quiet_seconds=quiet_seconds, **quoted)
    (folder / "node.toml").write_text(text)
    return load_config(folder / "node.toml")


@contextmanager
def running(folder):
    """The configured node, once it is ready, and its PACS as shipped."""
    port = load_config(folder / "node.toml").destinations[0].port
    with running_orthanc(folder / "orthanc", dicom_port=port, no_delay=False) as orthanc:
        orthanc.add_modality("EMBRYONODE")
        with serving(folder / "node.toml") as served:
            wait_for(lambda: served.ask("/readyz").is_success, "the node", seconds=300)
            yield served, orthanc


def processes(served):
    node = psutil.Process(served.process.pid)
    return [node, *node.children(recursive=True)]


def core_seconds(served):
    """With those of the processes that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in processes(served))


@contextmanager
def megabytes(served):
    """A list that gains the summed PSS of the node's processes every two seconds."""
    samples, stopping = [], threading.Event()

    def pss(process):
        try:
            return process.memory_full_info().pss / 1e6
        except psutil.NoSuchProcess:
            return 0

    def sample():
        while not samples or not stopping.wait(_SAMPLE_SECONDS):
            samples.append(sum(map(pss, processes(served))))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        stopping.set()
        thread.join()


def send(served, folder):
    """Every file in it, by name, over one association."""
    command = [STORESCU, "-R", "-xy", "-aet", SENDER, "-aec", "EMBRYONODE", "127.0.0.1"]
    names = sorted(each.name for each in folder.iterdir())
    environment = dcmtk_environment(no_delay=True)
    subprocess.run([*command, str(served.port), *names], env=environment, cwd=folder, check=True)


@dataclass(frozen=True)
class Template:
    """One embryo as DICOM files, of which any number of copies can be made under other names."""

    stacks: list
    uids: tuple
    """The study's, and then the embryo's own."""

    @classmethod
    def of(cls, built, out, start_hours):
        """It is inseminated now, so that it counts as live however fast its stacks are sent."""
        context = Context(
            patient_id=_PATIENT_ID,
            cycle="1",
            inseminated_at=datetime.now(UTC).replace(microsecond=0),
            method="icsi",
            pixel_size_um=built.pixel_size_um,
            start_hours=start_hours,
            interval_minutes=built.shape.interval_minutes,
        )
        [embryo] = read_embryos([built.folder], context)
        files, planes = convert(embryo.record, out), built.shape.planes
        first = dcmread(files[0], stop_before_pixels=True)
        specimen = first.SpecimenDescriptionSequence[0].SpecimenUID
        stacks = [files[start : start + planes] for start in range(0, len(files), planes)]
        return cls(stacks, (first.StudyInstanceUID, first.SeriesInstanceUID, specimen))

    def names(self, patient, embryo):
        """What a copy has in place of each of the template's. The lengths are the same."""
        whose, its = (_PATIENT_ID, self.uids[0]), self.uids[1:]
        return {old: numbered(old, patient) for old in whose} | {
            old: numbered(old, embryo) for old in its
        }

    def copy(self, file, patient, embryo):
        """The same pixels in bytes of their own, so that nothing about them is known yet."""
        uid, content = _uid_of(file), file.read_bytes()
        for old, new in (self.names(patient, embryo) | {uid: numbered(uid, embryo)}).items():
            content = content.replace(old.encode(), new.encode())
        return content

    def write(self, stacks, folder, patient, embryo):
        folder.mkdir(parents=True)
        files = (file for stack in self.stacks[stacks] for file in stack)
        for number, file in enumerate(files):
            (folder / f"{number:05}").write_bytes(self.copy(file, patient, embryo))
        return folder


@cache
def _uid_of(file):
    return read_file_meta_info(file).MediaStorageSOPInstanceUID


def numbered(name, number):
    return f"{name[:-5]}{number:05}"


def seconds_of(event):
    return datetime.fromisoformat(event["timestamp"]).timestamp()
