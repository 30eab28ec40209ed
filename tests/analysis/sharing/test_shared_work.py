import pickle
import threading

import cv2
import numpy as np
import pytest
from pydantic import BaseModel

from benchmarks.reference_embryo import record_of
from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.analysis.sealed import SealedRecord
from embryonode.analysis.sharing import time_points
from embryonode.analysis.sharing.cache import Cache
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.models import runtime
from embryonode.models.bundle import Bundle
from embryonode.models.install import draft_path
from embryonode.sdk import Finding, hookimpl
from embryonode.simulator import Optics, Simulation
from embryonode_plugins import blastocyst, staging
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.staging.task import TASK


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    simulation = Simulation(0, optics=Optics(side_px=340, pixel_size_um=0.85))
    found = [(hours, [folder / f"{hours}.png"]) for hours in range(4, 19)]
    for hours, (path,) in found:
        cv2.imwrite(str(path), simulation.expose(hours, [0]).planes[0])
    return found


@pytest.fixture(scope="module")
def work(models_dir):
    return SharedWork(models_dir)


def tokens(point):
    return point.features(FUSED_CROP, 12)


def test_skimmed_features_are_near_the_exact_ones_and_never_stand_in_for_them(stacks, work):
    point = work.time_point_of(stacks[0][1])
    [skimmed] = work.skim(lambda each: each.remember("tokens", lambda: tokens(each)), [point])
    exact = point.remember("tokens", lambda: tokens(point))
    assert 0.001 < np.linalg.norm(skimmed - exact) / np.linalg.norm(exact) < 0.12


def test_a_skimmed_branch_answers_nearly_as_the_exact_one(stacks, work):
    model = BundledModel(Bundle.open(TASK.bundle))
    given = model.input_of(work.time_point_of(stacks[0][1]))
    exact, draft = model.run(given), model.run_draft(given)
    assert 1e-4 < np.linalg.norm(draft - exact) / np.linalg.norm(exact) < 0.05


def test_a_processor_without_vnni_gets_the_same_numbers(models_dir, monkeypatch):
    given, outputs = np.random.default_rng(0).standard_normal((257, 384), np.float32), []
    for has_vnni in (runtime._has_vnni(), False):
        monkeypatch.setattr(runtime, "_has_vnni", lambda has_vnni=has_vnni: has_vnni)
        outputs.append(runtime.Network(draft_path(models_dir, 6))(given))
    np.testing.assert_allclose(*outputs, atol=1e-4)


def test_with_cuda_a_skim_uses_the_exact_backbone(models_dir, monkeypatch):
    monkeypatch.setattr("embryonode.analysis.sharing.shared_work.has_cuda", lambda: True)
    monkeypatch.setattr("embryonode.models.bundle.has_cuda", lambda: True)
    assert SharedWork(models_dir).draft.identity.name == "dinov2-small"
    assert (bundle := Bundle.open(TASK.bundle)).draft is bundle.network


def test_a_skim_keeps_the_order_and_may_hold_another(stacks, work):
    points = [work.time_point_of(files) for _, files in stacks]
    for index, point in enumerate(points):
        point.index = index
    nested = work.skim(lambda point: work.skim(lambda inner: inner.index, [point]), points)
    assert nested == [[index] for index in range(len(points))]
    assert threading.current_thread() not in work.skim(lambda _: threading.current_thread(), points)
    with pytest.raises(TypeError, match="own time points"):
        work.skim(tokens, [points[0].with_crop(np.zeros((8, 8), np.uint8))])


def test_a_live_embryo_pays_for_its_new_stack_and_reports_what_ran(stacks, models_dir, monkeypatch):
    runner, decoded = Runner(plugins_from({"staging": staging}), models_dir), []
    usable = time_points.usable_planes
    monkeypatch.setattr(time_points, "usable_planes", lambda s: decoded.append(s) or usable(s))

    def analyse(stacks, uid):
        record = record_of(stacks)
        record = record.model_copy(
            update={"specimen": record.specimen.model_copy(update={"uid": uid})}
        )
        decoded.clear()
        analysis = runner.analyse(pickle.loads(pickle.dumps(SealedRecord.of(record, travels=True))))
        assert set(decoded) <= set(record.stacks)
        return [model.name for model in analysis.plugins[0].models]

    assert "dinov2-small-8-bit" in analyse(stacks[:-1], "live")
    assert "dinov2-small-8-bit" not in analyse(stacks[:1], "still")
    assert "dinov2-small-8-bit" in analyse(stacks, "live")
    assert decoded[-1].hours_post_insemination == 18
    assert len(decoded) <= 2


def test_a_full_cache_drops_what_was_asked_for_longest_ago():
    cache = Cache(3500)
    for key in "abac":
        cache.once(key, lambda: np.zeros(1000, np.uint8))
    cache.keep("too large", np.zeros(4000, np.uint8))
    assert [key for key in ("a", "b", "c", "too large") if cache.get(key) is not None] == ["a", "c"]


def test_a_forecast_from_a_recording_rests_on_exact_features(stacks, models_dir):
    plugins = plugins_from({"staging": staging, "blastocyst": blastocyst})
    two_days = [(2 * hours - 3, files) for hours, files in stacks]
    run = Runner(plugins, models_dir).analyse(record_of(two_days)).plugins[-1]
    assert [model.name for model in run.models] == ["blastocyst", "localiser", "dinov2-small"]


def test_a_skim_that_fails_leaves_no_thread_at_work(stacks, work):
    points = [work.time_point_of(files) for _, files in stacks[2:4]]
    points[1].index, begun, ended = 1, threading.Event(), []

    def look(point):
        if not point.index:
            begun.wait(1)
            raise ValueError("The first fails.")
        begun.set()
        ended.append(tokens(point))

    with pytest.raises(ValueError, match="first"):
        work.skim(look, points)
    assert len(ended) == begun.is_set()


def test_a_damaged_plane_is_named_again_without_its_memo(stacks, models_dir, tmp_path):
    (damaged := tmp_path / "damaged.png").write_bytes(b"no picture")
    record = record_of([(4, [*stacks[0][1], damaged])])
    runner = Runner(plugins_from({"staging": staging}), models_dir)
    for _ in range(2):
        analysis, _ = runner.resume(record, None, None)
        assert [each.name for each in analysis.skipped] == ["damaged.png"]


class Remembering:
    name, version, needs, provides = "remembering", "1", (), ("diameter",)

    class Settings(BaseModel):
        level: float

    @hookimpl
    def register_analysers(self, settings):
        self.level = settings.level
        return [self]

    def analyse(self, embryo):
        kept = embryo.time_points[0].remember("level", lambda: np.array([self.level]))
        yield Finding(code="diameter", value=float(kept[0]))


def test_a_memo_is_not_used_once_a_plugins_options_have_changed(stacks, models_dir):
    memo = None
    for level in (110, 120):
        plugins = plugins_from({"remembering": Remembering()}, {"remembering": {"level": level}})
        analysis, memo = Runner(plugins, models_dir).resume(record_of(stacks), memo, None)
        assert analysis.finding("diameter").value == level
