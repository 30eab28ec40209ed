import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain.embryo import Specimen
from embryonode.rationale.writing import prompt
from embryonode.rationale.writing.reading import read
from embryonode.rationale.writing.verifier import fault
from tests.rationale.writing.finding_sets import analysis_of, finding_set
from tests.rationale.writing.planted import FAULTS, TRUE

ICSI = Specimen(uid="1.2.3", identifier="E1", method="icsi")
PLANTED = [pytest.param(*each, id=kind) for kind, faults in FAULTS.items() for each in faults]


def statement_for(composer, name):
    statements = composer.statements(TRUE[name].analysis, ICSI)
    return [each for each in statements if each.may_be_reworded][TRUE[name].nth]


def judge(composer, name, sentence):
    return fault(sentence, statement_for(composer, name), TRUE[name].analysis)


def test_a_hundred_different_faults_are_planted():
    assert len({each.values for each in PLANTED}) == 100


@pytest.mark.parametrize(("name", "right", "wrong"), PLANTED)
def test_a_planted_fault_turns_a_passing_sentence_into_a_failing_one(composer, name, right, wrong):
    assert judge(composer, name, TRUE[name].sentence) is None
    assert judge(composer, name, TRUE[name].sentence.replace(right, wrong, 1))


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("cells", "The embryo showed 2 cells at 44.5 hours post insemination (94% confidence)."),
        ("cells", "The developmental stage at 44.5 h was 2 cells. The confidence is 94%."),
        (
            "doubt",
            "The embryo was at the morula stage at 90 h, with a confidence of 60%. However, the "
            "result is uncertain, as it may be 8 or more cells.",
        ),
        (
            "times",
            "The timing is behind the consensus medians after ICSI: t4 at 42.5 h (median 38 h) "
            "and t2 at 29.5 h (median 26 h) [istanbul-2025].",
        ),
        (
            "grade",
            "The embryo has a Gardner grade of 4AB (confidence 52%), although it is uncertain: "
            "the trophectoderm might be C or the inner cell mass B [asrm-grading].",
        ),
        ("quality", "The quality of the blastocyst is good, and the confidence is 91%."),
    ],
)
def test_other_true_wordings_pass(composer, name, sentence):
    assert judge(composer, name, sentence) is None


def test_the_verifier_reads_and_passes_all_that_the_composer_offers_for_rewording(composer):
    for analysis, specimen in map(finding_set, range(300)):
        for statement in composer.statements(analysis, specimen):
            if statement.may_be_reworded:
                assert fault(statement.text, statement, analysis) is None, statement.text


def test_the_examples_in_the_prompt_are_faithful():
    _, *turns, _ = (message["content"] for message in prompt.messages(""))
    for note, sentence in zip(turns[1::2], turns[2::2], strict=True):
        assert sorted(read(note)) == sorted(read(sentence))


def test_agreeing_with_the_composed_sentence_is_not_enough(composer):
    statement, analysis = statement_for(composer, "cells"), TRUE["cells"].analysis
    other = analysis.findings[0].model_copy(update={"at_hours": 30})
    stale = replace(statement, findings=(other,))
    assert "was seen at 44.5" in fault(statement.text, stale, analysis_of(other))
    assert fault(statement.text, statement, analysis_of(other))


def test_a_citation_must_have_been_retrieved(composer):
    statement = replace(statement_for(composer, "grade"), passages=())
    assert "cites asrm-grading" in fault(statement.text, statement, TRUE["grade"].analysis)


@given(st.sampled_from(sorted(TRUE)), st.data())
def test_no_number_can_be_changed(composer, name, data):
    sentence = TRUE[name].sentence
    digit = data.draw(st.sampled_from(list(re.finditer(r"\d", sentence))))
    other = data.draw(st.sampled_from("0123456789".replace(digit[0], "")))
    assert judge(composer, name, sentence[: digit.start()] + other + sentence[digit.end() :])


@given(st.sampled_from(sorted(TRUE)), st.text(min_size=2), st.integers(0, 200))
def test_arbitrary_text_cannot_be_slipped_in(composer, name, text, at):
    sentence = TRUE[name].sentence
    assert judge(composer, name, f"{sentence[:at]} {text} {sentence[at:]}")
