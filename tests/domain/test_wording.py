import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain import wording
from tests.report.samples import FINDINGS, analysis_of, found


@pytest.mark.parametrize(
    ("finding", "text"),
    [
        (FINDINGS[0], "4 cells at 44 h (confidence 60%); uncertain, could also be 3 cells"),
        (FINDINGS[1], "25.8 h (25.5 to 26 h, confidence 90%)"),
        (FINDINGS[2], "withheld: The pixel size is unknown."),
        (FINDINGS[3], "0.333"),
        (found("area", 23020.4, confidence=0.9996), "23,020 µm² (confidence over 99%)"),
        (found("s2", 0), "0 h"),
    ],
)
def test_a_result_is_phrased_with_all_that_qualifies_it(finding, text):
    assert wording.result_text(finding, analysis_of([finding]).definition(finding)) == text


@given(st.floats(-1e9, 1e9, allow_subnormal=False))
def test_a_number_is_within_half_a_percent_of_its_value(value):
    assert float(wording.number(value).replace(",", "")) == pytest.approx(value, rel=0.005)


@given(st.text(st.characters()))
def test_a_sentence_holds_no_control_character(text):
    assert wording.sentence(text).isprintable()
