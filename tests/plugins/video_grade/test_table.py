import re
import tomllib
from pathlib import Path

import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode_plugins import video_grade
from embryonode_plugins.video_grade.table import load_table
from tests.plugins.video_grade.scripted import recording, still


def test_an_edited_rule_applies_and_is_no_longer_credited_to_the_consensus():
    rules = {"fragmentation": {"good_below": 15}}
    finding = still("4-cell", 44).entered(fragmentation_percent=12).graded(rules=rules)
    assert finding.value == "good"
    assert "fragmentation 12%: good [this laboratory's rule]" in finding.note
    assert "multinucleation no: good [Istanbul 2025]" in finding.note


def test_the_documented_example_changes_removes_and_adds_a_rule():
    page = (Path(__file__).parents[3] / "docs/models/video-grade.md").read_text()
    settings = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.S)[1])["plugins"][
        "video_grade"
    ]
    assert recording(116).gardner("B", "B").grades(**settings) == ("good",)
    assert recording(54, t2=30).grades(**settings) == ("good",)
    assert recording(54).found("s2", 3.0).grades(**settings) == ("fair",)


def test_the_version_and_the_needs_follow_the_table():
    rule = {"title": "size", "applies": ["blastocyst"], "reads": "diameter", "poor_below": 120}
    [shipped], [edited] = map(video_grade.register_analysers, ({}, {"rules": {"size": rule}}))
    assert shipped.version != edited.version
    assert {*edited.needs} - {*shipped.needs} == {"diameter"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rule": {}}, "plugins.video_grade.rule: There is no such key. Did you mean 'rules'?"),
        ({"rules": {"fragmentation": {"good_under": 5}}}, "Did you mean 'good_below'?"),
        ({"rules": {"fragmentation": {"good_below": 30}}}, "fragmentation: The limits must rise"),
        ({"rules": {"fragmentation": {"good_below": True}}}, "good_below: Input should be a valid"),
        ({"rules": {"fragmentation": {"good_below": float("nan")}}}, "fragmentation.good_below"),
        ({"rules": {"fragmentaton": {"good_below": 5}}}, "fragmentaton.reads: Field required"),
        ({"rules": {"five-cells": {"reads": "t55"}}}, "Did you mean 't5'?"),
        ({"rules": {"five-cells": {"values": {"a": "good"}}}}, "'t5' is a number"),
        ({"rules": {"five-cells": {"at_hours": 5}}}, "Only a rule that reads 'stage'"),
        ({"rules": {"five-cells": {"applies": ["day-5"]}}}, "applies: Input should be 'day-2'"),
        ({"rules": {"icm-te": {"values": {"BB": "fine"}}}}, "values.BB: Input should be 'good'"),
        ({"rules": {"icm-te": {"values": {"BD": "poor"}}}}, "Check 'BD'"),
        ({"rules": {"cells-day-2": {"at_hours": 50}}}, "within window_hours"),
        ({"periods": {"day-3": {"from_hours": 30}}}, "from_hours must rise"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        load_table(changes)


def test_a_faulty_table_sets_the_plugin_aside_rather_than_grade_by_the_shipped_one():
    plugins = plugins_from({"video_grade": video_grade}, {"video_grade": {"rules": 3}})
    assert not plugins.analysers
    assert "plugins.video_grade.rules" in plugins.failures["video_grade"]
