from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from embryonode.domain.review import Changes
from embryonode.learning.figures import Share, figures, months_until
from embryonode.learning.tallying import Tallying
from embryonode.sdk import Choice, Facts, Finding, FindingDefinition
from embryonode.store.learnt.tallies import Key, Tallies
from tests.learning.clinic import photograph
from tests.pipeline.laboratory import ADA

MONTHS = months_until("2024-04")


@pytest.fixture
def now(lab):
    def now():
        assert Tallying(lab.store, lab.desk, lab.config.time_zone).catch_up(100)
        return figures(Tallies(lab.store.index).between(MONTHS[0], MONTHS[-1]), MONTHS, 0)

    return now


def fill(lab, **hours_by_name):
    lab.receive(*(photograph(name, at) for name, hours in hours_by_name.items() for at in hours))
    lab.assess()


def pair(share):
    return share.count, share.of


def of(listed, code):
    return next(each for each in listed if each.code == code)


@given(st.integers(0, 500), st.integers(1, 500))
def test_intervals_are_wilsons(count, more):
    expected = binomtest(count, count + more).proportion_ci(method="wilson")
    assert Share.counted(count, count + more).interval == pytest.approx(expected, abs=1e-4)


def test_twelve_months_cross_the_new_year():
    assert (MONTHS[0], MONTHS[7:9], len(MONTHS)) == ("2023-05", ["2023-12", "2024-01"], 12)


def test_a_blind_grade_counts_apart_and_as_it_was_first_entered(lab, now):
    fill(lab, E1=[116], E2=[116], E3=[116])
    lab.sign(1)
    lab.sign(2, values={"quality": "poor"})
    blinded = lab.desk.case(3, blind_for="ada").token
    lab.desk.save_draft(3, "ada", blinded, Changes(values={"quality": "poor", "gardner": "4BA"}))
    lab.sign(3, values={"quality": "good"})
    lab.sign(3, comment="An amendment, with everything in sight.")
    found = now()
    quality, icm = of(found.agreement, "quality"), of(found.agreement, "gardner-icm")
    assert (pair(quality.open.overall), pair(quality.blind.overall)) == ((1, 2), (0, 1))
    assert (pair(icm.open.overall), pair(icm.blind.overall)) == ((2, 2), (1, 1))
    assert pair(quality.open.monthly[-1]) == (1, 2)
    assert (found.reviews, found.blind_reviews) == (3, 1)


def test_totals_follow_amendments_and_retractions(lab, now):
    fill(lab, E1=[116], E2=[116])
    lab.receive(photograph("E3", simulated=True))
    lab.assess()
    lab.sign(1, values={"gardner-te": "A"})
    assert pair(of(now().agreement, "quality").open.overall) == (1, 1)
    assert pair(of(now().answers, "gardner-te").withheld.overall) == (2, 2)
    lab.sign(1, removed=["quality"])
    assert pair(of(now().agreement, "quality").open.overall) == (0, 1)
    lab.desk.retract(1, ADA, "A mistake.")
    found = now()
    assert (found.embryos, found.simulated, found.reviews, found.agreement) == (1, 1, 0, ())


def test_development_counts_only_embryos_that_were_seen_at_the_hour(lab, now):
    fill(lab, filmed=[20, 30, 44, 68, 100, 116], late=[116], slow=[68], three=[68], unknown=[68])
    for embryo, pronuclei in ((1, 2), (2, 2), (4, 3)):
        lab.sign(embryo, facts=Facts(pronuclei=pronuclei))
    lab.sign(3, facts=Facts(pronuclei=2), values={"stage": "4-cell"}, removed=["t8"])
    cleaved, _, eight, blastocyst = now().development
    assert (pair(cleaved.fertilised), cleaved.unseen) == ((1, 1), 2)
    assert (pair(eight.fertilised), eight.unseen, eight.verdict) == ((1, 2), 1, None)
    assert pair(eight.pronuclei_unstated) == (1, 1)
    assert (pair(blastocyst.fertilised), blastocyst.competency) == ((2, 2), None)


@pytest.mark.parametrize(
    ("yes", "no", "unseen", "verdict"),
    [(70, 30, 0, "met"), (70, 30, 100, "undecided"), (20, 80, 0, "below"), (20, 0, 0, None)],
)
def test_a_verdict_holds_however_the_unseen_fared(yes, no, unseen, verdict):
    counts = {"yes": yes, "no": no, "unseen": unseen}
    totals = Counter({Key("2024-01", "development-2pn", "8-cell", k): n for k, n in counts.items()})
    assert figures(totals, MONTHS, 0).development[2].verdict == verdict


@pytest.mark.parametrize(("withheld", "drifts"), [(15, []), (50, ["withheld"])])
def test_drift_is_a_shift_beyond_chance(withheld, drifts):
    totals = Counter()
    for month, count in (("2023-12", 10), ("2024-04", withheld)):
        totals[Key(month, "answers", "quality", "withheld")] = count
        totals[Key(month, "answers", "quality", "sure")] = 100 - count
        totals[Key(month, "models", "quality", month)] = 100
    found = figures(totals, MONTHS, 0)
    assert [each.outcome for each in found.drift] == drifts
    assert found.watched == found.changed_models == ("quality",)


def test_a_forecasts_basis_is_not_counted_as_a_grade(lab, now, monkeypatch):
    analyse, code = lab.grader.analyse, "blastocyst-basis"
    seen = Choice(value="observation", meaning="Observation", dicom_code="SEEN")
    basis = FindingDefinition(code=code, meaning="Basis", dicom_code="BASIS", choices=(seen,))

    def with_a_basis(record, only=None):
        found = analyse(record, only)
        findings = (*found.findings, Finding(code=code, value="observation", plugin="grader"))
        definitions = (*found.definitions, basis)
        return found.model_copy(update={"findings": findings, "definitions": definitions})

    monkeypatch.setattr(lab.grader, "analyse", with_a_basis)
    fill(lab, E1=[116])
    assert lab.sign(1).review.action(code) == "confirmed"
    counted = {each.code for each in now().agreement}
    assert counted & {"quality", code} == {"quality"}
