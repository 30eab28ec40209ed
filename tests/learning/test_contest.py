import numpy as np
import pytest

from embryonode.learning.contest import contest
from tests.learning.trials import GOOD, NOTHING, SIGNED, trials


def objections(*arguments, **options):
    return " ".join(contest(trials(*arguments, **options), ["quality"], None).objections)


def test_a_model_that_is_mostly_right_beats_one_that_withholds_everything():
    assert objections(SIGNED, NOTHING, GOOD) == ""


@pytest.mark.parametrize(
    ("signed", "live", "candidate", "objection"),
    [
        (SIGNED[:19], NOTHING[:19], SIGNED[:19], "Too few cases: 19"),
        (SIGNED, SIGNED, GOOD, "no better than the live model: 22 points against 30"),
        (SIGNED, GOOD, GOOD, "no better than the live model"),
        (SIGNED, NOTHING, "GP" * 4 + "-" * 22, "answers quality in 8 cases"),
        (SIGNED, NOTHING, "ggpp" * 7 + "gp", "not shown to beat chance"),
        ("g" * 28 + "pp", NOTHING, "g" * 30, "not shown to beat chance"),
        (SIGNED, NOTHING, GOOD.upper(), "sure and wrong about quality 4 times in 30"),
    ],
)
def test_a_candidate_is_refused_with_its_reason(signed, live, candidate, objection):
    assert objection in objections(signed, live, candidate)


def test_many_embryos_of_few_patients_are_too_few():
    assert "of 4 patients" in objections(SIGNED, NOTHING, SIGNED, patients=4)


def test_a_second_finding_may_be_at_chance_only_while_it_is_never_sure():
    main, codes = trials(SIGNED, NOTHING, SIGNED), ["quality", "icm"]
    modest, bold = (trials("g" * 29 + "p", NOTHING, each * 30, "icm") for each in "gG")
    assert contest(main + modest, codes, None).objections == []
    assert "icm are not shown to beat" in contest(main + bold, codes, None).objections[0]


def test_a_guessing_model_is_seldom_promoted():
    rng = np.random.default_rng(0)
    guesses = (rng.choice(["g", "p"], (2, 24)) for _ in range(200))
    assert sum(not objections(signed, "-" * 24, guess) for signed, guess in guesses) <= 16
