"""The shipped models' evidence maps and batch predictions, through the code that serves them."""

import cv2
import numpy as np
import pytest

from benchmarks.explanations.images import Still
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.imaging.localisation import crop_window
from embryonode.models.gradients import Replay
from embryonode.sdk import Finding, PluginError
from embryonode.simulator import Simulation

CODES = ("stage", "gardner", "gardner-expansion", "gardner-icm", "gardner-te", "quality")


@pytest.fixture(scope="module")
def still(data, models_dir):
    return Still(data / "sfu/images/Blast_PCRM_R12-0160.png").analysed()


@pytest.fixture
def drawn(models_dir, tmp_path):
    cv2.imwrite(str(path := tmp_path / "embryo.png"), Simulation(1).expose(44, [0]).planes[0])
    return Still(path)


@pytest.mark.parametrize("code", CODES)
def test_each_finding_from_an_image_has_a_map_over_its_crop(still, code):
    shown = still.findings[code].evidence_map
    window = crop_window(still.point.image(), still.point.location())
    assert (shown.left, shown.top, shown.side) == (window.left, window.top, window.side)
    assert np.abs(shown.cells).max() == 100


@pytest.mark.parametrize("code", CODES)
def test_the_unaltered_crop_is_predicted_with_the_findings_confidence(still, code):
    [chance] = still.predictor(code)(still.point.crop()[None])
    assert chance == pytest.approx(still.findings[code].confidence, abs=0.05)


def test_the_icm_map_lies_on_the_icm(still):
    icm = still.findings["gardner-icm"]
    shown, outline = icm.evidence_map, np.float32(icm.outline)
    middles = (np.indices((16, 16))[::-1].reshape(2, -1).T + 0.5) * shown.side / 16
    corner = (shown.left, shown.top)
    near = [cv2.pointPolygonTest(outline, each, True) > -20 for each in (middles + corner).tolist()]
    assert np.average(near, weights=np.abs(shown.cells).ravel()) > 0.8


def test_a_recording_pays_for_one_stage_map_and_only_once(drawn, tmp_path, monkeypatch):
    points, calls, gradient = [], [], Replay.gradient
    for index, hours in enumerate((20.0, 30.0, 44.0)):
        path = tmp_path / f"{index}.png"
        cv2.imwrite(str(path), Simulation(2).expose(hours, [0]).planes[0])
        points.append(point := Still(path).point)
        point.index, point.hours = index, hours
    monkeypatch.setattr(Still, "time_points", points)
    monkeypatch.setattr(Replay, "gradient", lambda *given: calls.append(1) or gradient(*given))
    assert drawn.analysed().findings["stage"].evidence_map
    assert drawn.analysed().findings["stage"].evidence == (2,)
    assert len(calls) == 1


def test_a_time_is_not_a_verdict_on_one_image(drawn):
    drawn.findings["t2"] = Finding(code="t2", value=26.0, evidence=(0,))
    with pytest.raises(PluginError, match="Explain 'stage'"):
        drawn.predictor("t2")(drawn.crop[None])


def test_an_altered_crop_neither_reads_nor_fills_the_shared_caches(drawn, models_dir):
    point = (work := SharedWork(models_dir)).time_point_of([drawn.path])
    point.remember("mean", point.crop().mean)
    kept = (len(work.pictures), len(work.tokens), len(work.results))
    altered = point.with_crop(np.full((50, 50), 7, np.uint8))
    assert altered.remember("mean", altered.crop().mean) == 7
    assert (len(work.pictures), len(work.tokens), len(work.results)) == kept
    assert (point.with_crop(point.crop()).image() == point.image()).all()
    assert (crop_window(point.image(), point.location()).cut(altered.image()) == 7).all()
    with pytest.raises(ValueError, match="square of uint8"):
        point.with_crop(point.crop() / 255)


def test_a_vendors_grid_of_any_size_and_unit_becomes_a_map(drawn):
    assert drawn.point.map_of(np.float32([[2, 0], [-4, 1]])).cells == ((50, 0), (-100, 25))
    fine = np.array(drawn.point.map_of(np.tri(224, dtype=np.float32) / 1e9).cells)
    assert (fine.shape, fine[-1, 0], fine[0, -1]) == ((32, 32), 100, 0)
    assert drawn.point.map_of(np.zeros((4, 4), np.float32)) is None
    for wrong in (np.ones((2, 3)), np.ones(4), np.full((2, 2), np.nan)):
        with pytest.raises(ValueError, match="grid"):
            drawn.point.map_of(wrong)
