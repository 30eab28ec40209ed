"""What analysis costs, without the store and the network. Each function is one run of one row.

Run `python -m benchmarks.analysis FOLDER [SEED] [COSTEM BUNDLE]`. The inputs are kept in FOLDER.
"""

import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil

from benchmarks import reference_embryo
from benchmarks.reference_embryo import DAILY, LARGE, REFERENCE, STILL, TENFOLD
from embryonode.analysis.worker import AnalysisWorker, warm_runner
from embryonode.domain.embryo import EmbryoRecord
from embryonode.models.downloads import default_models_dir

_OPTIONAL = "ignite matplotlib sklearn skimage transformers huggingface_hub onnx scipy PIL pydicom"
"""Those of MONAI's optional packages that an installation of the node can hold."""
_EARLIER_STACKS = 16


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


def next_stacks(worker, record, history, count=16):
    """The mean cost of each new stack, for an embryo that is followed after `history` stacks."""
    record, costs = unseen(record), []
    for length in range(max(history - _EARLIER_STACKS, 0) + 1, history + count + 1):
        so_far = record.model_copy(update={"stacks": record.stacks[:length]})
        analysis, cost = timed(partial(worker.analyse, so_far))
        require_answers(analysis, "stage")
        costs += [cost] * (length > history)
    return Cost(mean(c.seconds for c in costs), mean(c.core_seconds for c in costs))


def megabytes():
    """The summed PSS of this process's children: the worker, while one is open."""
    children = psutil.Process().children(recursive=True)
    return sum(child.memory_full_info().pss for child in children) / 1e6


def command(image):
    """`embryonode analyze` on one still, as a whole process, away from any node's data folder."""
    words = [sys.executable, "-m", "embryonode", "analyze", Path(image).resolve(), "--json"]
    with TemporaryDirectory() as folder:
        return timed(partial(subprocess.run, words, cwd=folder, check=True, capture_output=True))[1]


def import_of_monai():
    """What `command` is set beside. MONAI's optional packages are hidden from it."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({_OPTIONAL.split()}))"
    words = [sys.executable, "-c", f"{hide}; import monai.transforms"]
    return timed(partial(subprocess.run, words, check=True))[1]


def main(cache, seed="0", costem=None):
    from embryonode.rationale.composer import Composer

    def record(shape):
        return reference_embryo.build(cache, shape, int(seed)).record()

    def show(row, cost):
        print(f"{row:<44}{cost.seconds:7.2f} s {cost.core_seconds:7.2f} core-seconds", flush=True)

    composer, reference = Composer(default_models_dir()), record(REFERENCE)
    with warm_worker(reference, costem or reference_embryo.costem(cache)) as worker:
        for shape in (REFERENCE, TENFOLD, LARGE):
            show(shape.name, recording(worker, record(shape)))
            print(f"The worker holds {megabytes():.0f} MB")
        for shape in (STILL, DAILY):
            show(shape.name, stills(worker, composer, record(shape)))
        for history in (16, 128, 256, 384, 464):
            show(f"One more stack after {history}", next_stacks(worker, reference, history))
    show("embryonode analyze", command(record(STILL).stacks[0].central_plane.path))
    show("import monai.transforms", import_of_monai())


if __name__ == "__main__":
    main(*sys.argv[1:])
