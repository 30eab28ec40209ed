"""What analysis costs, without the store and the network. Each function is one run."""

import json
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil

from embryonode.analysis.worker import AnalysisWorker, warm_runner
from embryonode.domain.embryo import EmbryoRecord
from embryonode.models.downloads import default_models_dir

_OPTIONAL = "ignite matplotlib sklearn skimage transformers huggingface_hub onnx scipy PIL pydicom"
"""Those of MONAI's optional packages that an installation of the node can hold."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    core_seconds: float
    """Of this process and all of its children."""


def _core_seconds():
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    others = sum(each.user + each.system for each in running) + ended.ru_utime + ended.ru_stime
    return time.process_time() + others


def timed(work):
    spent, began = _core_seconds(), time.perf_counter()
    result = work()
    return result, Cost(time.perf_counter() - began, _core_seconds() - spent)


def unseen(record):
    """The same images under new fingerprints, so that nothing of them is cached."""
    mark = uuid4().hex

    def anew(stack):
        planes = [p.model_copy(update={"fingerprint": mark + p.fingerprint}) for p in stack.planes]
        return stack.model_copy(update={"planes": tuple(planes)})

    specimen = record.specimen.model_copy(update={"uid": mark})
    return EmbryoRecord(specimen=specimen, stacks=tuple(map(anew, record.stacks)))


@contextmanager
def warm_worker(warm_up, costem=None):
    """The node's own analysis worker with every built-in plugin, once it has analysed `warm_up`."""
    models = partial(dict, {"video_grade": Path(costem)} if costem else {})
    worker = AnalysisWorker(partial(warm_runner, default_models_dir(), models, {}), 3600)
    try:
        worker.analyse(unseen(warm_up))
        yield worker
    finally:
        worker.stop()


def require_answers(analysis, *codes):
    failures = [f"{run.name}: {run.failure}" for run in analysis.plugins if run.failure]
    answered = {each.code for each in analysis.findings if each.value is not None}
    if failures or set(codes) - answered:
        raise RuntimeError(f"The run does not count: {failures or set(codes) - answered}")


def recording(worker, record, *, with_costem=True):
    """All analyses of a recording that ends as a blastocyst, with nothing of it cached."""
    analysis, cost = timed(partial(worker.analyse, unseen(record)))
    require_answers(analysis, "stage", "t2", "tSB", "tB", "gardner-expansion", "video-grade")
    if with_costem and not analysis.finding("video-grade").note.startswith("Method: the CoSTeM"):
        raise RuntimeError(f"The run does not count: {analysis.finding('video-grade').note}")
    return cost


def stills(worker, composer, record):
    """One still of a blastocyst, or daily stills that end in one, with the rationale."""
    record = unseen(record)

    def work():
        composer.compose(analysis := worker.analyse(record), record.specimen)
        return analysis

    analysis, cost = timed(work)
    require_answers(analysis, "stage", "gardner-expansion")
    return cost


def command(image):
    """`embryonode analyze` on one still, as a whole process, away from any node's data folder."""
    words = [sys.executable, "-m", "embryonode", "analyze", Path(image).resolve(), "--json"]
    with TemporaryDirectory() as folder:
        printed, cost = timed(partial(subprocess.check_output, words, cwd=folder))
    answered = {each["code"] for each in json.loads(printed)["findings"] if each["value"]}
    if missing := {"stage", "gardner-expansion"} - answered:
        raise RuntimeError(f"The run does not count: {missing}")
    return cost


def import_of_monai():
    """What `command` is set beside. MONAI's optional packages are hidden from it."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({_OPTIONAL.split()}))"
    words = [sys.executable, "-c", f"{hide}; import monai.transforms"]
    return timed(partial(subprocess.run, words, check=True))[1]
