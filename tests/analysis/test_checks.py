"""What one plugin gives must not fail a later plugin, or the report that holds them all."""

import numpy as np
import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.domain.results import Analysis
from embryonode.sdk import Finding, PluginError
from tests.analysis.isolation.vendors import RELIABLE, failures, values
from tests.analysis.scripted import RECORD, Simple, plugin

STACKS = [RECORD.stacks[0].model_copy(update={"hours_post_insemination": h}) for h in (110, 116)]


def analysed(analyse, *provides, **others):
    modules = {"reliable": RELIABLE, "v": plugin(Simple("v", analyse, provides)), **others}
    return Runner(plugins_from(modules), None).analyse(RECORD.model_copy(update={"stacks": STACKS}))


def giving(*findings, **others):
    return analysed(lambda embryo: findings, *(each.code for each in findings), **others)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"code": "area", "value": 10**400}, "`value` of 'area' is out of range"),
        ({"code": "t3", "value": 36 * 60}, "use -24 to 240"),
        ({"code": "t3", "value": 36, "alternatives": [2160]}, "use -24 to 240"),
        ({"code": "blastocyst-probability", "value": 85}, "use 0 to 1"),
        ({"code": "t3", "value": 36, "at_hours": 1.8e9}, "`at_hours` of 't3'"),
        ({"code": "t3", "value": 36, "evidence": [0], "outline": [(1e39, 0)] * 3}, "`outline`"),
        ({"code": "t3", "withheld": " "}, "blank"),
        ({"code": "t3", "value": 36, "note": "From C\0"}, "control character"),
        ({"code": "gardner-icm", "value": "D"}, "only a person"),
        ({"code": "gardner", "value": "4CC", "alternatives": ["4CD"]}, "only a person"),
    ],
)
def test_a_finding_that_no_report_could_hold_costs_only_its_plugin(fields, reason):
    analysis = giving(Finding(**fields))
    assert values(analysis) == {"t2": 25}
    assert reason in failures(analysis)["v"]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (PluginError(), "PluginError"),
        (OSError("bad \udcff\0 name\n  here"), "OSError: bad ?? name here"),
    ],
)
def test_any_exception_is_named_in_words_that_can_be_stored(error, said):
    def analyse(embryo):
        raise error

    stored = Analysis.model_validate_json(analysed(analyse, "t3").model_dump_json())
    assert failures(stored) == {"v": said}


def test_a_class_from_numpy_becomes_the_definitions_own_value():
    found = Finding(code="gardner-expansion", value=np.int64(4), alternatives=[np.int64(3)])
    kept = giving(found).finding("gardner-expansion")
    assert repr((kept.value, kept.alternatives)) == "(4, (3,))"


@pytest.mark.parametrize(
    ("given", "staged"),
    [({}, (1, 116)), ({"at_hours": 110}, (0, 110)), ({"evidence": [0]}, (0, 110))],
)
def test_a_stage_always_names_its_image_and_hour(given, staged):
    stage = giving(Finding(code="stage", value="morula", **given)).finding("stage")
    assert (*stage.evidence, stage.at_hours) == staged


def test_a_grade_that_contradicts_its_parts_is_refused():
    analysis = giving(Finding(code="gardner", value="4AC"), Finding(code="gardner-te", value="A"))
    assert values(analysis) == {"t2": 25}
    assert "4AC, which contradicts its 'gardner-te', A" in failures(analysis)["v"]


def test_a_grade_given_alone_has_its_parts_read_for_ranks_and_later_plugins():
    def later(embryo):
        yield Finding(code="t3", value=embryo.findings["gardner-expansion"].value)

    grade = Finding(code="gardner", value="4AB", alternatives=["3AB", "4AC", "2"], evidence=[1])
    analysis = giving(grade, a=plugin(Simple("a", later, ("t3",), ("gardner-expansion",))))
    parts = [analysis.finding(f"gardner-{part}") for part in ("expansion", "icm", "te")]
    assert [(p.value, *p.alternatives) for p in parts] == [(4, 3, 2), ("A",), ("B", "C")]
    assert {(p.plugin, p.evidence) for p in parts} == {("v", (1,))}
    assert values(analysis)["t3"] == 4
    early = values(giving(Finding(code="gardner", value="2")))
    assert early == {"t2": 25, "gardner": "2", "gardner-expansion": 2}
