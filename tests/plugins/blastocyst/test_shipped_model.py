"""The bundled weights on images, with the stage given."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from embryonode.sdk import Finding
from embryonode.sdk.training import Bundle, BundledModel, SharedWork, Simulation
from embryonode_plugins.blastocyst.analyser import Blastocyst


def analyse(images, stage, models_dir):
    work, points = SharedWork(models_dir), []
    for index, (hours, path) in enumerate(images.items()):
        points.append(point := work.time_point_of([path]))
        point.index, point.hours = index, hours
    seen = Finding(code="stage", value=stage, at_hours=hours, evidence=(index,))
    embryo = SimpleNamespace(
        time_points=points, findings={"stage": seen}, model=lambda b: BundledModel(Bundle.open(b))
    )
    return {finding.code: finding for finding in Blastocyst().analyse(embryo)}


def test_a_real_recording_that_stops_on_day_3_is_no_failure(data, models_dir):
    folder = data / "nantes/sequences/AA83-7"
    images = {1.15 + run / 4: next(folder.glob(f"*_RUN{run}.jpeg")) for run in (75, 172, 285)}
    found = analyse(images, "8+-cell", models_dir)["blastocyst-probability"]
    assert found.value > 0.5
    assert found.alternatives
    assert sorted(found.evidence) == [0, 1, 2]
    assert sum(found.weights) == pytest.approx(1, abs=0.01)


def test_a_simulated_embryo_is_forecast_and_an_image_of_noise_is_masked(tmp_path, models_dir):
    embryo, images = Simulation(3), {hours: tmp_path / f"{hours}.png" for hours in (20, 44, 68)}
    for hours, path in images.items():
        cv2.imwrite(str(path), embryo.expose(hours, [0]).planes[0])
    cv2.imwrite(str(images[44]), np.random.default_rng(0).integers(256, size=(99, 99), dtype="u1"))
    found = analyse(images, embryo.stage(68), models_dir)
    assert sorted(found["blastocyst-probability"].evidence) == [0, 2]
    early, late = found["tSB-forecast"].interval
    assert early < embryo.times["tSB"] < late
