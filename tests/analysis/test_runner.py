from types import SimpleNamespace

import cv2
import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.imaging import pixels
from embryonode.sdk import Finding, FindingDefinition, hookimpl
from embryonode.simulator import Simulation
from embryonode_plugins.preprocessing import FUSED_CROP
from tests.analysis.scripted import Simple, plugin, says


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder, planes = tmp_path_factory.mktemp("stack"), []
    for index, plane in enumerate(Simulation(0).stack(30)):
        cv2.imwrite(str(path := folder / f"{index}.png"), plane)
        planes.append(Image(path=path, name=path.name, fingerprint=str(path)))
    planes[0].path.write_bytes(b"no image")
    stack = FocalStack(planes=planes, hours_post_insemination=30)
    return EmbryoRecord(specimen=Specimen(uid="1", identifier="E1"), stacks=[stack])


def test_analysers_run_after_those_they_need_and_findings_are_stamped(record, models_dir):
    def later(embryo):
        yield Finding(code="t3", value=embryo.findings["t2"].value + 11)

    modules = {
        "a": plugin(Simple("a", later, ("t3",), needs=("t2",))),
        "b": plugin(Simple("b", says("t2", 25), ("t2",))),
    }
    analysis = Runner(plugins_from(modules), models_dir).analyse(record)
    assert [(f.code, f.value, f.unit, f.plugin) for f in analysis.findings] == [
        ("t2", 25, "h", "b"),
        ("t3", 36, "h", "a"),
    ]


def half_way(embryo):
    yield Finding(code="t3", value=36)
    raise RuntimeError("broke")


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (plugin(Simple("bad", half_way, ("t3",))), "RuntimeError: broke"),
        (plugin(Simple("bad", says("t3", 1), ("t4",))), "not in its `provides`"),
        (plugin(Simple("bad", says("quality", "ok"), ("quality",))), "not a value of 'quality'"),
        (plugin(Simple("bad", says("t3", "soon"), ("t3",))), "is a number"),
        (plugin(Simple("bad", says("x", 1), ("x",))), "undefined finding 'x'"),
        (plugin(Simple("bad", says("t3", 1), ("t3",), needs=("t3",))), "need each other"),
        (plugin(Simple("good", says("t3", 1), ("t3",))), "already an analyser called 'good'"),
        (plugin(Simple("bad", says("t3", 1), "t3")), "must be lists of codes"),
        (plugin(Simple("bad", lambda embryo: [{"code": "t3"}], ("t3",))), "not a Finding"),
        (SimpleNamespace(register_analyzers=hookimpl(lambda: ())), "register_analyzers"),
        (
            plugin(
                definitions=[FindingDefinition(code="t2", meaning="x", dicom_code="X", unit="s")]
            ),
            "clashes",
        ),
    ],
)
def test_one_plugins_failure_is_recorded_and_stops_no_other(record, models_dir, broken, reason):
    modules = {"a": plugin(Simple("good", says("t2", 25), ("t2",))), "bad": broken}
    analysis = Runner(plugins_from(modules), models_dir).analyse(record)
    assert [finding.value for finding in analysis.findings] == [25]
    [failed] = [run for run in analysis.plugins if run.failure]
    assert failed.name == "bad"
    assert reason in failed.failure


def test_shared_work_is_done_once_and_cannot_be_altered(record, models_dir, monkeypatch):
    decoded, seen, decode = [], [], pixels.decode
    monkeypatch.setattr(
        "embryonode.imaging.planes.decode", lambda image: decoded.append(image) or decode(image)
    )

    def look(embryo):
        seen.append(embryo.time_points[0].features(FUSED_CROP, 6))
        return []

    runner = Runner(plugins_from({"a": plugin(Simple("a", look), Simple("b", look))}), models_dir)
    first, second = runner.analyse(record), runner.analyse(record)
    assert len(decoded) == 7
    assert [tokens is seen[0] for tokens in seen] == [True] * 4
    assert (seen[0].shape, seen[0].flags.writeable) == ((257, 384), False)
    assert [image.name for image in first.skipped] == ["0.png"]
    assert second == first
