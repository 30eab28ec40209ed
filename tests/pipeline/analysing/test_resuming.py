from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np

from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.runner import Runner
from embryonode.analysis.sharing import time_points
from embryonode.pipeline.analysing.kept import kept_record
from embryonode.pipeline.analysing.resuming import Resuming
from embryonode.simulator import Simulation
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.pipeline.laboratory import Laboratory, StillClock


def test_a_memo_gives_the_same_analysis_and_spares_decoding_the_history(
    tmp_path, models_dir, monkeypatch
):
    decoded, usable_planes = [], time_points.usable_planes

    def counted(stack):
        decoded.append(stack.hours_post_insemination)
        return usable_planes(stack)

    monkeypatch.setattr(time_points, "usable_planes", counted)
    runner, simulation = Runner(load_plugins(), models_dir), Simulation(1)
    with own(Place(tmp_path / "var")) as store:
        lab = Laboratory(tmp_path, store, StillClock())

        def analysed(memo, *hours):
            for each in hours:
                pixels = np.ascontiguousarray(simulation.expose(each, [0]).planes[0])
                size = dict(zip(("Rows", "Columns"), pixels.shape, strict=True))
                lab.photograph("E1", each, PixelData=pixels.tobytes(), **size)
            due = store.embryos.load_if_due(1, lab.clock() + timedelta(days=1))
            record = kept_record(due.holding, None)
            decoded.clear()
            runner.let_go()
            record.memo.text = memo
            return Resuming(runner, store.place).analyse(record), record.memo.text

        _, memo = analysed(None, 20, 23, 26, 29, 32)
        resumed, _ = analysed(memo, 33)
        assert set(decoded) == {33}
        afresh, _ = analysed(None)
        assert len(set(decoded)) == 6
    assert resumed == afresh
    assert resumed.finding("stage").value == "2-cell"


def test_room_is_made_for_many_new_stacks_and_not_for_a_long_history(lab):
    def resume(record, memo, only):
        return lab.grader.analyse(record), "A memo."

    def making_room():
        made.append(lab.clock())
        return nullcontext()

    resuming = Resuming(SimpleNamespace(resume=resume), lab.store.place, making_room)
    lab.assessing, counts = replace(lab.assessing, worker=resuming), []
    for hours in (range(21, 46), [46], range(47, 72)):
        made = []
        lab.record("E1", *hours)
        lab.assess()
        counts.append(len(made))
    assert counts == [1, 0, 1]
