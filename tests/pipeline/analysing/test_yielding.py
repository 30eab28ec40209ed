from concurrent.futures import ThreadPoolExecutor
from functools import partial

from embryonode.analysis.worker import ExplanationWorker
from embryonode.domain.explaining import key_record
from embryonode.pipeline.analysing import yielding
from embryonode.worker import WorkerStoppedError
from tests.peers.waiting import wait_for
from tests.pipeline.images import image
from tests.pipeline.scripted import ScriptedRunner


def test_an_unasked_explanation_gives_way_without_failing(stages, tmp_path, monkeypatch):
    monkeypatch.setattr(yielding, "PATIENCE_SECONDS", 0)
    stages.receive(image("slow"))
    stages.assess()
    worker = ExplanationWorker(partial(ScriptedRunner, tmp_path))
    unasked = yielding.Yielding(worker)
    explain = partial(unasked.explain, *key_record(stages.store.reports.latest(1)), "stage")
    with ThreadPoolExecutor() as pool:
        try:
            running = pool.submit(explain)
            wait_for((tmp_path / "explaining").exists, "the explanation to begin", seconds=120)
            with unasked.making_room():
                assert isinstance(running.exception(30), WorkerStoppedError)
                assert isinstance(pool.submit(explain).exception(30), WorkerStoppedError)
        finally:
            worker.stop()
