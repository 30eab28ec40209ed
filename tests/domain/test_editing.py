from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode.domain.editing import edited, verdicts
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.domain.following import EVENTS, is_possible_at
from embryonode.domain.results import Analysis
from embryonode.domain.review import BY_A_PERSON, Changes, ReviewError
from embryonode.sdk import Finding
from tests.pipeline.laboratory import DEFINITIONS, Grader, values


def recording(until):
    plane = Image(path=Path("x"), name="x", fingerprint="x")
    stacks = [FocalStack(planes=[plane], hours_post_insemination=h) for h in range(20, until, 2)]
    return EmbryoRecord(specimen=Specimen(uid="1", identifier="E1"), stacks=stacks)


DAY_2, DAY_5 = recording(46), recording(118)


def edit(entries, removed=(), record=DAY_5, analysis=None):
    analysis, changes = (
        analysis or Grader().analyse(record),
        Changes(values=entries, removed=removed),
    )
    return edited(analysis, changes, tuple(DEFINITIONS.values()), record)


def with_finding(finding):
    analysis = Grader().analyse(DAY_5)
    others = [each for each in analysis.findings if each.code != finding.code]
    return analysis.model_copy(update={"findings": (*others, finding)})


@pytest.mark.parametrize("typed", [24.5, "24.5", "24,5", " 24.5 h", "24.50", "\uff12\uff14.5"])
def test_a_time_is_read_as_people_type_it_and_durations_follow(typed):
    result = edit({"t2": typed})
    assert result.finding("t2") == Finding(
        code="t2", value=24.5, unit="h", at_hours=26, evidence=(3,), plugin=BY_A_PERSON
    )
    assert (result.finding("cc2").value, result.finding("cc2").confidence) == (11.5, None)
    assert result.finding("s2").confidence == 0.9


def test_a_duration_is_no_more_exact_than_the_machines_end_of_it():
    analysis = with_finding(Finding(code="t3", value=36, unit="h", interval=(20, 37)))
    assert edit({"t2": 25}, analysis=analysis).finding("cc2").interval == (0, 12)


def test_sending_back_what_was_shown_changes_nothing():
    analysis = with_finding(Finding(code="t2", value=25.84, unit="h", confidence=0.8))
    shown = {code: str(value) for code, value in values(analysis).items() if value} | {"t2": "25.8"}
    result = edit(shown, analysis=analysis)
    assert set(result.findings) == set(analysis.findings)
    assert {each.action for each in verdicts(analysis.findings, result)} == {"confirmed"}


def test_an_uncertain_finding_is_a_verdict_only_once_it_is_chosen():
    analysis = with_finding(Finding(code="gardner-icm", value="B", alternatives=("A",)))
    left = edit({"gardner-te": "A"}, analysis=analysis)
    assert (values(left)["gardner"], left.finding("gardner").alternatives) == ("4BA", ("4AA",))
    assert not {"gardner", "gardner-icm"} & {e.code for e in verdicts(analysis.findings, left)}
    assert edit({"gardner-icm": "B"}, analysis=left).finding("gardner").alternatives == ()


def test_a_whole_grade_sets_its_parts_and_a_part_sets_the_whole():
    whole = edit({"gardner": "5 da"})
    assert [values(whole)[f"gardner-{part}"] for part in ("expansion", "icm", "te")] == [
        5,
        "D",
        "A",
    ]
    assert values(edit({"gardner": "5DA", "gardner-te": "B"}, analysis=whole))["gardner"] == "5DB"
    early = values(edit({"gardner-expansion": "2"}, analysis=whole))
    assert (early["gardner"], "gardner-icm" in early) == ("2", False)
    assert "gardner" not in values(edit({}, ["gardner-te"], analysis=whole))


def test_what_rested_on_a_changed_value_goes():
    result = edit({"t4": 42}, record=DAY_2)
    assert "rested on t4" in result.finding("blastocyst-probability").withheld
    assert "rested on t4" in result.finding("acme-score").withheld
    vouched = edit({"t4": 42, "acme-score": 5.5}, record=DAY_2).finding("acme-score")
    assert (vouched.value, vouched.confidence, vouched.evidence_map) == (5.5, None, None)
    assert not {"tB", "tSB", "quality", "gardner-icm"} & set(values(edit({"stage": "morula"})))


@pytest.mark.parametrize(
    ("entries", "record", "cause"),
    [
        ({"t4": 20}, DAY_5, r"t4 \(20 h\) cannot come before t2 \(26 h\)"),
        ({"t2": 37}, DAY_5, "t3 .* cannot come before t2"),
        ({"t4": 50}, DAY_2, "newest image is of 44 h"),
        ({"gardner-icm": "A"}, DAY_2, "before the stage 'Blastocyst', and the stage is '4 cells'"),
        ({"t8": 43}, DAY_2, "before the stage '8 or more cells'"),
        ({"gardner-expansion": 2, "gardner-te": "A"}, DAY_5, "from expansion 3"),
        ({"gardner": "4AA", "gardner-te": "B"}, DAY_5, "does not match"),
        ({"gardner-te": "E"}, DAY_5, "Use one of A, B, C, D"),
        ({"cc2": 3}, DAY_5, "Set those instead"),
        ({"t2": "nan"}, DAY_5, "is a number"),
        ({"t2": "25:30"}, DAY_5, "is a number"),
        ({"t2": -3}, DAY_5, "from 1 to 240 h"),
        ({"area": "12,500"}, DAY_5, "thousands or a fraction"),
        ({"acme-score": "high"}, DAY_5, "Acme score is a number"),
        ({"ploidy": "euploid"}, DAY_5, "no finding called 'ploidy'"),
        ({"stage": "empty"}, DAY_5, "retract"),
    ],
)
def test_impossible_input_is_refused_with_its_cause(entries, record, cause):
    with pytest.raises(ReviewError, match=cause):
        edit(entries, record=record)


def _entry(definition):
    choices = [each.value for each in definition.choices]
    value = st.sampled_from(choices) if choices else st.integers(0, 120)
    return st.tuples(st.just(definition.code), value | value | st.text(max_size=3))


_REVIEW = st.tuples(
    st.lists(st.one_of(*map(_entry, DEFINITIONS.values())), max_size=2).map(dict),
    st.lists(st.sampled_from(list(DEFINITIONS)), max_size=1),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(_REVIEW, min_size=1, max_size=4))
def test_any_run_of_reviews_leaves_a_result_that_could_be_true(reviews):
    analysis = Grader().analyse(DAY_5)
    for entries, removed in reviews:
        with suppress(ReviewError):
            analysis = edit(entries, removed, analysis=analysis)
    Analysis.model_validate_json(analysis.model_dump_json())
    found = {code: value for code, value in values(analysis).items() if value is not None}
    times = [found[code] for code in EVENTS if code in found]
    assert times == sorted(times)
    if "cc2" in found:
        assert found["cc2"] == found["t3"] - found["t2"]
    if "gardner" in found:
        parts = (found.get(f"gardner-{part}", "") for part in ("expansion", "icm", "te"))
        assert found["gardner"] == "".join(map(str, parts))
    for each in analysis.findings:
        analysis.definition(each).check(each)
        if each.value and each.code.startswith("gardner"):
            assert is_possible_at(each, analysis.finding("stage"))


@pytest.mark.parametrize(
    ("entries", "hours", "stage"),
    [
        ({"gardner": "4AB"}, 116, ("blastocyst", ())),
        ({"gardner-expansion": 2}, 116, ("early-blastocyst", ())),
        ({"gardner-te": "A"}, 116, ("early-blastocyst", ("blastocyst",))),
        ({"gardner": "4AB"}, 100, ("early-blastocyst", ("blastocyst",))),
    ],
)
def test_an_entered_expansion_settles_an_uncertain_stage_of_that_sitting(entries, hours, stage):
    doubt = {"value": "early-blastocyst", "alternatives": ("blastocyst",), "at_hours": hours}
    result = edit(entries, analysis=with_finding(Finding(code="stage", **doubt))).finding("stage")
    assert (result.value, result.alternatives) == stage
