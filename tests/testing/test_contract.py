"""Each check fails for a plugin that deserves it, and for that plugin no other check does."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from embryonode.analysis import runner
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.config import Config
from embryonode.sdk import Finding, FindingDefinition, hookimpl
from embryonode.testing import contract
from embryonode.testing.cases import simulated_cases
from embryonode.testing.subjects import Subject, subjects_at

UNITS = {"plain": "1", "speed": "1/h", "size": "um2"}


def verdicts_on(fields, *, config=None, **members):
    """`fields(point, embryo)` gives those of each finding. The plugin runs in this process."""

    def analyse(embryo):
        point = embryo.time_points[-1]
        for each in fields(point, embryo):
            yield Finding(**{"code": "plain", "evidence": (point.index,)} | each)

    parts = {"name": "acme", "version": "1", "needs": (), "provides": tuple(UNITS)} | members
    module = type("Module", (), {})()
    module.register_analysers = hookimpl(lambda: [SimpleNamespace(analyse=analyse, **parts)])
    module.register_findings = hookimpl(
        lambda: [
            FindingDefinition(code=c, meaning=c, dicom_code=c, unit=u) for c, u in UNITS.items()
        ]
    )
    return contract.check(Subject("acme", PluginSettings(), config or Config(), {"acme": module}))


def failures(verdicts):
    return {name: str(each) for name, each in verdicts.items() if each.state == "failed"}


def in_recordings(**fields):
    """Recordings are never empty, so these plugins need no localiser."""
    return lambda point, embryo: [fields] * bool(point.index)


def remembers_the_hours(point, embryo):
    known = point.remember("known", lambda: np.float32([point.hours is None]))
    return [{"value": int(known[0])}] * bool(point.index)


def remembers_the_scale(point, embryo):
    known = point.remember("known", lambda: np.float32([point.pixel_size_um is None]))
    return [{"value": int(known[0])}] * bool(point.index)


def compares_with_the_embryo_before(point, embryo, before=[0]):  # noqa: B006
    before.append(point.index)
    return [{"withheld": f"Unlike {before[-2]}."}]


def raising_if(condition):
    return lambda point, embryo: [] if not condition(point, embryo) else 1 / 0


def is_a_still(point, embryo):
    return not point.index and len(point.planes()) == 1 and point.hours == 18


COUNT = itertools.count()
BREACHES = [
    ("declared findings", "`provides`", in_recordings(code="t2", value=1)),
    ("declared findings", "each code once", lambda *_: [{"value": 1}, {"value": 2}]),
    ("valid values", "NaN", in_recordings(value=math.nan)),
    ("valid values", "from 0 to 1", in_recordings(value=1, confidence=87)),
    ("valid values", "definition allows", in_recordings(value="good")),
    ("valid values", "never with -1", in_recordings(value=1, evidence=(-1,))),
    ("valid values", "hours post insemination", in_recordings(value=1, at_hours=1.8e9)),
    ("a still", "one time point", raising_if(is_a_still)),
    ("a still", "On every embryo: ZeroDivisionError", raising_if(lambda *_: True)),
    ("a still", "list it in `needs`", lambda point, embryo: embryo.findings["stage"]),
    (
        "a stack",
        "any number of planes",
        raising_if(lambda point, _: not point.index and point.planes()[1:]),
    ),
    ("a recording", "any number of time points", raising_if(lambda point, _: point.index)),
    ("an empty well", "value 1", lambda *_: [{"value": 1}]),
    ("an empty well", "outline is empty", raising_if(lambda point, _: point.location().fault)),
    ("missing times", "Never assume an interval", in_recordings(code="speed", value=1)),
    ("missing times", "may be None", raising_if(lambda point, _: point.hours is None)),
    ("missing times", "dated 118 h", in_recordings(value=1, at_hours=118)),
    ("missing pixel size", "Never assume a scale", in_recordings(code="size", value=1)),
    ("missing pixel size", "may be None", raising_if(lambda point, _: not point.pixel_size_um)),
    ("determinism", "`withheld` of 'plain'", lambda *_: [{"withheld": str(next(COUNT))}]),
    ("determinism", "from one embryo to the next", compares_with_the_embryo_before),
    ("determinism", "`value` of 'plain' was 0, and then 1", remembers_the_hours),
    ("determinism", "A `remember` key", remembers_the_scale),
]


@pytest.mark.parametrize(("check", "words", "fields"), BREACHES)
def test_a_breach_fails_its_own_check_and_says_how_to_mend_it(check, words, fields):
    failed = failures(verdicts_on(fields))
    assert list(failed) == [check]
    assert words in failed[check]
    assert "To mend it: " in failed[check]


def test_a_plugin_that_never_answers_is_warned_that_it_has_shown_little():
    verdicts = verdicts_on(lambda *_: [{"withheld": "Not my microscope."}])
    assert (failures(verdicts), verdicts["an answer"].state) == ({}, "warning")


@pytest.mark.parametrize(
    ("predict", "words"),
    [
        (lambda crops: crops.mean((1, 2)) / 255, None),
        (lambda crops: crops.mean((1, 2)), "one probability"),
        (lambda crops: np.zeros((len(crops), 2)), "one probability"),
        (lambda crops: np.full(len(crops), 0.7), "not the original image"),
        (lambda crops: crops.mean((1, 2)) / crops.mean((1, 2)).sum(), "each crop by itself"),
        (lambda crops: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_predict_batch_must_judge_each_crop_that_it_is_given(predict, words):
    verdicts = verdicts_on(
        in_recordings(value=1), predict_batch=lambda _, __, crops: predict(crops)
    )
    assert verdicts["predict_batch"].state == ("failed" if words else "ok")
    assert (words or "For plain.") in str(verdicts["predict_batch"])


def test_a_plugin_that_needs_an_undefined_finding_fails_to_load_and_nothing_else_passes():
    verdicts = verdicts_on(in_recordings(value=1), needs=("stadium",))
    assert "`register_findings`" in failures(verdicts)["loading"]
    assert {each.state for name, each in verdicts.items() if name != "loading"} == {"skipped"}


def test_a_grader_that_needs_what_rests_on_its_grade_hears_of_it_before_going_live():
    verdicts = verdicts_on(lambda *_: [], provides=("gardner",), needs=("quality",))
    assert "never be made primary. Analysers need each other" in failures(verdicts)["loading"]


@pytest.mark.parametrize(
    ("line", "limits", "check", "words"),
    [
        ("while True: pass", {"timeout_seconds": 8}, "time", "more than 2 s"),
        ("while True: held = b'1' * 2**28", {"memory_megabytes": 128}, "memory", "than 128 MB"),
        ("if embryo.time_points[1:]: __import__('os').abort()", {}, "a recording", "signal 6"),
    ],
)
def test_a_plugin_that_takes_its_process_down_fails(package, line, limits, check, words):
    [subject] = subjects_at(package(line), Config(), limits)
    assert words in failures(contract.check(subject))[check]


@pytest.fixture(scope="module")
def warm_work(models_dir):
    return SharedWork(models_dir)


@pytest.mark.parametrize("name", ["staging", "gardner", "quality", "blastocyst", "video_grade"])
def test_the_built_ins_keep_the_contract(name, models_dir, monkeypatch, warm_work):
    first = iter([warm_work])  # As in a node. The check of determinism still starts cold.
    monkeypatch.setattr(runner, "SharedWork", lambda dir: next(first, None) or SharedWork(dir))
    cases = [case for case in simulated_cases() if case.check != "a still" or "44" in case.name]
    monkeypatch.setattr(contract, "simulated_cases", lambda: cases)  # The other stills add time.
    [subject] = subjects_at(name, Config(models_dir=models_dir))
    verdicts = contract.check(subject)
    assert {n: str(v) for n, v in verdicts.items() if v.state in ("failed", "warning")} == {}
    assert verdicts["determinism"].state == "ok"
