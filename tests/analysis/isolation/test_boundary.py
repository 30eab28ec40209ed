import gc
import json
import os
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
import pytest

from embryonode.analysis.isolation.process import PluginProcess
from embryonode.analysis.isolation.shared_arrays import shared
from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.runner import Runner
from embryonode.errors import EmbryonodeError
from embryonode.imaging import pixels
from embryonode.sdk import Explanation, Location, Prediction, Region
from embryonode_plugins.staging.task import TASK
from tests.analysis.isolation.vendors import at, failures, install, values, vendor, write
from tests.analysis.scripted import plugin

EVERYTHING = f"""
    from hashlib import sha256
    point, model = embryo.time_points[0], embryo.model(Path({str(TASK.bundle)!r}))
    plain = Preprocessing.model_validate_json({TASK.preprocessing.model_dump_json()!r})
    altered, prediction = point.with_crop(point.crop()[::-1]), model.predict(point)
    arrays = [
        *point.planes(), point.image(), point.crop(view="plane"), point.location().outline,
        point.from_crop(np.ones((1, 2), "f4")), point.network_input(plain), altered.image(),
        point.features(plain, 3), prediction.probabilities, model.run(model.input_of(point)),
        point.remember("mean", lambda: np.float32([point.crop().mean()])),
        *embryo.skim(lambda skimmed: skimmed.features(plain, 3), [point]),
    ]
    others = [
        point.index, point.hours, point.pixel_size_um, point.location().fault, embryo.facts,
        embryo.findings["t2"], model.classes, dict(model.extras), model.fingerprint,
        prediction.strangeness, embryo.clinic_model("none"), [(a.shape, a.dtype) for a in arrays],
    ]
    digest = sha256(b"".join(a.tobytes() for a in arrays) + repr(others).encode()).hexdigest()
    yield Finding(
        code="t3", value=np.float32(1.5), note=digest, evidence=(0,),
        evidence_map=model.evidence_map(point, model.classes[:1]),
    )
"""


def noted(analysis):
    assert not failures(analysis)
    return analysis.finding("t3").note


def test_a_plugin_gets_the_same_in_its_own_process_as_in_the_nodes(load, record, models_dir):
    text, module = vendor(EVERYTHING, needs=("t2",)), ModuleType("acme")
    exec(text, vars(module))
    inside = Runner(load(beside={"acme": module}), models_dir).analyse(record)
    outside = Runner(load(acme=text), models_dir).analyse(record)
    assert noted(outside) == noted(inside)
    assert outside == inside
    assert outside.plugins[-1].models[0].name == "staging"


def test_a_plugin_is_told_no_path_name_or_secret(load, record, models_dir, monkeypatch):
    monkeypatch.setenv("EMBRYONODE_DESTINATIONS__EHR__TOKEN", "SECRET")
    monkeypatch.setenv("PGPASSWORD", "SECRET")
    body = """
        seen = [dict(os.environ), sys.argv, vars(embryo), embryo.facts, dict(embryo.findings)]
        for point in embryo.time_points:
            seen += [vars(point), getattr(point, "skipped", None), getattr(point, "_stack", None)]
            try:
                point.planes()
            except UnreadableTimePointError as error:
                seen.append(f"unreadable: {error}")
        print(seen, file=open(Path(__file__).with_suffix(".seen"), "w", 1))
        return []
    """
    plugins = load(acme=vendor(body))
    analysis = Runner(plugins, models_dir).analyse(record)
    seen = (plugins.processes["acme"]._source.folders[0] / "acme.seen").read_text()
    assert "unreadable" in seen
    assert "SECRET" not in seen
    assert [image.name for image in analysis.skipped] == ["SECRET-lost.png"]


def test_plugins_map_the_same_frames_and_remember_apart(load, record, models_dir, monkeypatch):
    decoded, decode = [], pixels.decode
    monkeypatch.setattr(
        "embryonode.imaging.planes.decode", lambda image: decoded.append(image) or decode(image)
    )
    body = """
        from concurrent.futures import ThreadPoolExecutor
        point = embryo.time_points[0]
        planes = list(ThreadPoolExecutor(4).map(lambda _: point.planes(), range(8)))
        maps = [line for line in open("/proc/self/maps") if "embryonode-array" in line]
        files = sorted({(line.split()[1], line.split()[4]) for line in maps})
        own = point.remember("key", lambda: np.float32([self.provides == ('t3',)]))[0]
        yield Finding(code=self.provides[0], value=float(own), note=repr(files))
    """
    plugins = load(a=vendor(body, "a", provides=("t3",)), b=vendor(body, "b", provides=("t4",)))
    analysis = Runner(plugins, models_dir).analyse(record)
    assert noted(analysis) == analysis.finding("t4").note
    assert noted(analysis).count("r--s") == len(decoded) == 3
    assert values(analysis)["t3"] != values(analysis)["t4"]


def test_shared_memory_is_sealed_and_freed_with_its_array():
    frame = np.arange(1 << 16, dtype=np.float32).reshape(256, 256).T
    frame.flags.writeable = False
    file = shared(frame)
    assert (shared(frame), os.pread(file, 1 << 20, 0)) == (file, frame.tobytes())
    with pytest.raises(PermissionError):
        os.pwrite(file, b"x", 0)
    del frame
    gc.collect()
    assert not Path(f"/proc/self/fd/{file}").exists()


def test_altered_time_points_are_let_go_as_the_plugin_drops_them(load, record, models_dir):
    body = """
        crop = np.ones((2, 2), np.uint8)
        total = sum(embryo.time_points[0].with_crop(crop).index + 1 for _ in range(600))
        yield Finding(code="t3", value=total / 10)
    """
    assert values(Runner(load(acme=vendor(body)), models_dir).analyse(record))["t3"] == 60


def test_a_model_kept_from_an_earlier_embryo_is_refused(load, record, models_dir):
    body = f"""
        self.kept = getattr(self, "kept", None) or embryo.model(Path({str(TASK.bundle)!r}))
        yield Finding(code="t3", value=self.kept.predict(embryo.time_points[0]).strangeness)
    """
    runner = Runner(load(acme=vendor(body)), models_dir)
    assert not failures(runner.analyse(record))
    assert "Ask the embryo for it each time" in failures(runner.analyse(record))["acme"]


class Halves:
    name, version = "halves", "1"

    def explain(self, time_point, finding, predict):
        crop = time_point.crop()
        weight = float(np.subtract(*predict(np.stack([crop, crop * 0]))))
        region = Region(outline=((0, 0), (1, 0), (1, 1)), weight=weight)
        return Explanation(code="t3", value=36, time_point=0, method="halves", regions=(region,))


PREDICTING = """
def predict_batch(self, embryo, finding, crops):
    point = embryo.time_points[finding.evidence[0]]
    return [point.hours * point.with_crop(crop).crop().any() for crop in crops]
Vendor.predict_batch = predict_batch
"""


def test_a_vendors_finding_is_explained_and_its_probabilities_are_checked(load, record, models_dir):
    text = vendor("yield Finding(code='t3', value=36, evidence=(0,))") + PREDICTING
    runner = Runner(load(beside={"halves": plugin(Halves())}, acme=text), models_dir)
    analysis = runner.analyse(at(record, 0.75))
    assert runner.explain(at(record, 0.75), analysis, "t3").regions[0].weight == 0.75
    with pytest.raises(EmbryonodeError, match="from 0 to 1"):
        runner.explain(at(record, 7), analysis, "t3")


def test_a_vendors_task_is_usable_in_the_nodes_process(load):
    text = """
        from pathlib import Path
        from embryonode.sdk import *

        def read(label):
            return frozenset([("a", "b")[int(label)]])

        @hookimpl
        def register_tasks():
            yield Task(
                "letters", "letter", ("a", "b"), read, {"letter": {"a": "a", "b": "b"}},
                Preprocessing(view="fused", transforms=()), lambda place, guess: place.fault,
                Path("/model"),
            )
            yield Recipe("soup", "acme.soup")
    """
    tasks = load(acme=text).tasks
    task = tasks["letters"]
    assert (task.classes, task.read_label("1"), task.bundle) == (("a", "b"), {"b"}, Path("/model"))
    place, guess = Location(np.empty((0, 2), np.float32), "dark"), Prediction(np.ones(2), 0)
    assert (task.withholds(place, guess), tasks["soup"].module) == ("dark", "acme.soup")
    with pytest.raises(ValueError, match="invalid literal"):
        task.read_label("x")


def environment(folder, *packages):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for package in map(distribution, packages):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    return site


def test_a_plugin_runs_in_an_environment_without_the_node(record, models_dir, tmp_path):
    needed = (
        "numpy pluggy pydantic pydantic_core annotated_types typing_extensions typing_inspection"
    )
    body = """
        import json
        from importlib.util import find_spec
        leaked = list(filter(find_spec, ("torch", "cv2", "embryonode_plugins", "wire")))
        mean = embryo.time_points[0].crop().mean()
        yield Finding(code="t3", value=mean, note=json.dumps([sys.prefix, leaked]))
    """
    install(environment(tmp_path / "own", *needed.split()), "acme", vendor(body))
    environment(tmp_path / "bare")
    tables = {"acme": {"environment": tmp_path / "own"}, "bare": {"environment": tmp_path / "bare"}}
    with plugins_from({}, tables) as plugins:
        analysis = Runner(plugins, models_dir).analyse(record)
    assert json.loads(analysis.finding("t3").note) == [str(tmp_path / "own"), []]
    assert "numpy, pydantic 2 and pluggy" in failures(analysis)["bare"]


def test_a_plugin_starts_while_another_thread_imports_opencv(tmp_path, monkeypatch):
    process = PluginProcess("acme", write(tmp_path, "acme", vendor()), PluginSettings())
    monkeypatch.setattr(sys, "path", [str(Path(cv2.__file__).parent), *sys.path])
    [analyser] = process.load()["register_analysers"]
    assert analyser.name == "acme"
    process.stop()
