from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from embryonode_plugins.video_grade.grades import GRADES
from embryonode_plugins.video_grade.judgement import possible_grades
from tests.plugins.staging.scripted import USUAL
from tests.plugins.video_grade.scripted import recording


@given(st.lists(st.frozensets(st.sampled_from(GRADES), min_size=1), min_size=1, max_size=5))
def test_possible_grades_are_exactly_the_worst_of_every_combination(rules):
    assert {*possible_grades(rules)} == {max(c, key=GRADES.index) for c in product(*rules)}


@given(
    until=st.integers(47, 160),
    pace=st.floats(0.85, 1.4),
    doubt=st.floats(0.3, 4),
    error=st.floats(-0.95, 0.95),
)
def test_the_grade_of_the_true_times_is_never_excluded(until, pace, doubt, error):
    measured = {code: round(time * pace, 1) for code, time in USUAL.items()}
    true = {
        code: min(t + error * doubt, until) if t <= until else t for code, t in measured.items()
    }
    said = recording(until, doubt=doubt, **measured).gardner("A", "A").grades()
    assert recording(until, doubt=0, **true).gardner("A", "A").graded().value in said
