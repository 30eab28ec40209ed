import pytest

from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.training.labels import read_label
from embryonode_plugins.gardner.training.skills import stated_limits
from tests.plugins.gardner.scripted import SKILLS


@pytest.mark.parametrize(
    ("columns", "kind", "marks"),
    [
        ({"gardner": "4ab"}, "graded", [{4}, {"A"}, {"B"}]),
        ({"gardner": "3 -C", "stage": "tSB"}, "graded", [{3}, {"C"}]),
        ({"gardner": "2AB"}, "graded", [{2}]),
        ({"expansion": "3|4", "icm": "b", "gardner-te": "ND"}, "graded", [{3, 4}, {"B"}]),
        ({"stage": "tSB"}, "phase", [{1, 2}]),
        ({"stage": "blastocyst"}, "phase", [{2, 3, 4, 5, 6}]),
        ({"stage": "tM"}, "morula", [{1}]),
        ({"quality": "good"}, "ungraded", []),
    ],
)
def test_labels_are_read_as_laboratories_write_them(columns, kind, marks):
    label = read_label(columns)
    assert (label.kind, list(label.admits.values())) == (kind, marks)


def test_a_cleavage_stage_says_nothing_of_grades():
    assert read_label({"stage": "t4"}) is None


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"gardner": "7AA"}, "'7AA' is not a Gardner grade"),
        ({"gardner-icm": "good"}, "no ICM grade. Use one of A, B, C"),
        ({"gardner": "4AA", "te": "B"}, "TE is both A and B"),
    ],
)
def test_a_bad_label_is_refused_by_name(columns, message):
    with pytest.raises(ValueError, match=message):
        read_label(columns)


def test_grades_that_were_not_learnt_are_stated_in_one_sentence():
    [limit] = stated_limits(SKILLS)
    assert "expansion 5 and 6 (reported as 4), or ICM C (reported as B)" in limit
    assert stated_limits({"gardner-te": Skill(lowest=0, highest=2)}) == ()
