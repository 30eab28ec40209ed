import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.sdk import STANDARD_FINDINGS
from embryonode_plugins.gardner.judgement import Skill, judge
from tests.plugins.gardner.scripted import SKILLS, reading

DEFINITIONS = {definition.code: definition for definition in STANDARD_FINDINGS}


def said(findings):
    return {code: (each.value, *each.alternatives) for code, each in findings.items()}


def chances(marks):
    shares = st.lists(st.floats(0.001, 1), min_size=len(marks), max_size=len(marks))
    return shares.map(lambda drawn: dict(zip(marks, np.array(drawn) ** 4, strict=True)))


def test_a_clear_blastocyst_is_written_as_4ab():
    assert said(judge(reading(), SKILLS)) == {
        "gardner": ("4AB",),
        "gardner-expansion": (4,),
        "gardner-icm": ("A",),
        "gardner-te": ("B",),
    }


@pytest.mark.parametrize("expansion", [1, 2])
def test_an_early_blastocyst_has_no_letters_on_any_microscope(expansion):
    findings = judge(reading(expansion, foreignness=3), SKILLS)
    assert said(findings) == {"gardner": (str(expansion),), "gardner-expansion": (expansion,)}


def test_the_written_grade_lists_all_that_its_parts_allow():
    written = judge(reading({2: 0.3, 3: 0.7}, {"A": 0.8, "B": 0.2}), SKILLS)["gardner"]
    assert (written.value, written.alternatives, written.confidence) == ("3AB", ("2", "3BB"), 0.56)


def test_an_unfamiliar_microscope_withholds_the_letters_but_not_the_expansion():
    findings = judge(reading(foreignness=1.1), SKILLS)
    assert findings["gardner-expansion"].value == 4
    for code in ("gardner", "gardner-icm", "gardner-te"):
        assert "microscope is unlike" in findings[code].withheld


def test_expansion_turns_uncertain_and_then_withheld_as_an_image_grows_strange():
    assert judge(reading(strangeness=1.1), SKILLS)["gardner-expansion"].alternatives
    assert all(each.withheld for each in judge(reading(strangeness=4), SKILLS).values())


def test_an_icm_that_is_not_found_is_not_graded():
    findings = judge(reading(has_icm=False), SKILLS)
    assert "No ICM" in findings["gardner-icm"].withheld
    assert findings["gardner-te"].value == "B"


def test_a_criterion_at_chance_is_only_uncertain_and_one_not_learnt_is_withheld():
    weak = SKILLS | {"gardner-te": Skill(lowest=0, highest=2, beats_chance=False)}
    del weak["gardner-icm"]
    findings = judge(reading(), weak)
    assert set(findings["gardner-te"].alternatives) == {"A", "C"}
    assert "too few examples" in findings["gardner-icm"].withheld


@given(chances(range(1, 7)), chances("ABC"), chances("ABC"), st.floats(0, 2), st.floats(0, 2))
def test_any_reading_gives_valid_findings_that_agree(expansion, icm, te, strange, foreign):
    findings = judge(reading(expansion, icm, te, strangeness=strange, foreignness=foreign), SKILLS)
    for code, finding in findings.items():
        DEFINITIONS[code].check(finding)
    written, *parts = findings.values()
    if written.value:
        assert written.value == "".join(str(part.value) for part in parts)
        assert bool(written.alternatives) == any(part.alternatives for part in parts)
    if parts[0].value:
        marks = sorted([parts[0].value, *parts[0].alternatives])
        assert marks == list(range(marks[0], marks[-1] + 1))
        assert marks[-1] <= 4
