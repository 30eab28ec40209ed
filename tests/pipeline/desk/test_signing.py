from datetime import timedelta

import pytest

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Summary
from embryonode.domain.results import Report
from embryonode.domain.review import ChangedError, Changes, NoSuchEmbryoError, ReviewError
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.desk import Desk
from embryonode.sdk import Facts
from tests.pipeline.images import LONG_AGO, entries
from tests.pipeline.laboratory import ADA, BEN, Laboratory, Lister, values


@pytest.fixture
def graded(lab):
    lab.photograph("E1", 26, 44, 116)
    lab.run()
    return lab


def test_a_signature_goes_everywhere_with_what_the_machine_had_said(graded):
    report = graded.sign(values={"gardner-icm": "a", "gardner-te": "B"}, removed=["quality"])
    graded.run()
    assert [each.uid for each in graded.ehr.got(Report)] == [report.uid]
    assert [each.version for each in graded.pacs.got(Report)] == [1, 2]
    assert (report.predecessor.version, report.assessment, report.review.amends) == (1, 1, False)
    codes = ("stage", "gardner-icm", "gardner-te", "quality")
    actions = ["confirmed", "corrected", "filled-in", "removed"]
    assert list(map(report.review.action, codes)) == actions
    assert report.review.machine_finding("gardner-icm").value == "B"
    assert "gardner=4AB" in report.rationale.text


def test_the_real_rationale_and_documents_are_made_of_a_persons_values(graded, models_dir):
    desk = Desk(graded.config.model_copy(update={"models_dir": models_dir}), graded.store)
    changes = Changes(values={"gardner": "5DA", "stage": "blastocyst", "t2": "24,5"})
    text = desk.sign(1, ADA, desk.case(1).token, changes).rationale.text
    assert "Gardner grade: 5DA" in text
    assert "5DA (confidence" not in text


def test_signing_again_amends_and_only_the_amendment_is_a_label(graded):
    graded.sign(values={"gardner-icm": "A"})
    amendment = graded.sign(by=BEN, values={"gardner-te": "C"})
    assert (amendment.review.amends, amendment.assessment) == (True, 1)
    assert values(amendment.analysis)["gardner"] == "4AC"
    assert amendment.review.action("gardner-icm") == "corrected"
    [label] = graded.desk.labels()
    assert (label.report.uid, len(label.record.stacks)) == (amendment.uid, 3)
    listed = [(each.signed_by, each.amends) for each in graded.desk.versions(1)]
    assert listed == [(BEN.name, True), (ADA.name, False), (None, False)]


def test_an_unsent_machine_version_never_follows_the_signed_one(lab):
    lab.photograph("E1", 116)
    lab.pacs.fault = "down"
    lab.run()
    signed = lab.sign()
    lab.pacs.fault = None
    lab.clock.now += timedelta(hours=1)
    lab.run()
    assert [each.uid for each in lab.pacs.got(Report)] == [signed.uid]
    assert len(lab.pacs.got(Attachment)) == 1


def test_neither_a_late_old_image_nor_a_new_model_overwrites_a_signature(graded):
    signed = graded.sign(frames={"t2": 0}, values={"gardner-icm": "A"})
    graded.grader.version, graded.grader.icm = "2", "C"
    graded.photograph("E1", 10)
    graded.run()
    case = graded.desk.case(1)
    assert (case.report.uid, case.state) == (signed.uid, "reported")
    assert graded.pacs.got(Report)[-1].uid == signed.uid
    assert values(case.analysis)["gardner-icm"] == "A"
    [shown] = case.analysis.finding("gardner-icm").evidence
    assert case.record.stacks[shown].hours_post_insemination == 116


def test_an_assessment_that_began_before_the_signature_is_void(graded):
    graded.record("E2", 30, 30.5)
    graded.assess()
    graded.clock.now += timedelta(hours=3)
    analyse = graded.grader.analyse

    def analyse_while_someone_signs(record, only):
        graded.grader.analyse = analyse
        graded.sign(2)
        return analyse(record)

    graded.grader.analyse = analyse_while_someone_signs
    graded.run()
    graded.run()
    assert graded.desk.versions(2)[0].signed_by == ADA.name
    assert graded.desk.case(2).state == "reported"


def test_later_images_open_an_assessment_in_which_signed_times_hold(lab):
    lab.photograph("E1", 24, 44)
    lab.run()
    lab.sign(frames={"t2": 0}, removed=["t3"], facts=Facts(pronuclei=2))
    lab.photograph("E1", 116)
    lab.run()
    report = lab.pacs.got(Report)[-1]
    assert (report.assessment, report.review, report.specimen.facts.pronuclei) == (2, None, 2)
    found = values(report.analysis)
    assert (found["t2"], found["t3"], found["tB"], found.get("cc2")) == (24, None, 106, None)
    assert [report.analysis.finding(code).confidence for code in ("t2", "t4")] == [None, 0.9]
    assert report.analysis == lab.desk.case(1).analysis
    assert [each.assessment for each in lab.ehr.got(Report)] == [1]


def test_an_earlier_assessment_can_be_amended_and_the_later_follows(lab):
    lab.photograph("E1", 24, 44)
    lab.run()
    lab.sign()
    lab.photograph("E1", 116)
    lab.run()
    amendment = lab.sign(token=lab.desk.case(1, assessment=1).token, values={"t2": 25})
    assert (amendment.assessment, amendment.newest_stack.hours_post_insemination) == (1, 44)
    lab.run()
    newest = lab.store.reports.latest(1)
    assert (newest.assessment, values(newest.analysis)["t2"]) == (2, 25)


def test_the_second_of_two_reviewers_is_told_what_changed_and_keeps_the_draft(graded):
    token = graded.desk.case(1).token
    graded.sign(token=token, values={"gardner-icm": "A"})
    with pytest.raises(ChangedError, match=r"Ada Example signed version 2.*gardner-icm corrected"):
        graded.sign(by=BEN, token=token, values={"gardner-te": "C"}, comment="Sparse.")
    assert graded.desk.draft(1, "ada") is None
    kept = graded.desk.draft(1, "ben").changes
    report = graded.desk.sign(1, BEN, graded.desk.case(1).token, kept)
    assert (values(report.analysis)["gardner"], report.review.comment) == ("4AC", "Sparse.")


@pytest.mark.parametrize("is_analysed", [False, True])
def test_a_photograph_that_comes_during_a_review_must_be_seen(graded, is_analysed):
    token = graded.desk.case(1).token
    graded.photograph("E1", 10)
    if is_analysed:
        graded.assess()
    with pytest.raises(ChangedError, match="1 more image has come"):
        graded.sign(token=token, frames={"t2": 0})
    assert graded.desk.draft(1, "ada").changes.values == {"t2": 26}


def test_a_live_recording_is_signed_as_it_was_seen(lab):
    lab.record("E1", 64, 64.2)
    lab.run()
    token = lab.desk.case(1).token
    lab.record("E1", 64.4)
    lab.run()
    lab.record("E1", 64.6)
    report = lab.sign(token=token)
    assert report.newest_stack.hours_post_insemination == 64.2
    lab.run()
    assert (lab.desk.case(1).assessment, lab.desk.case(1).review) == (2, None)
    lab.clock.now += timedelta(hours=3)
    lab.run()
    assert [(each.assessment, bool(each.review)) for each in lab.pacs.got(Report)] == [
        (1, True),
        (2, False),
    ]


def test_a_live_recording_that_has_divided_is_shown_again(lab):
    lab.record("E1", 56.6, 56.8)
    lab.run()
    token = lab.desk.case(1).token
    lab.record("E1", 57)
    lab.run()
    with pytest.raises(ChangedError, match="stage was 4 cells, and is now 8 or more cells"):
        lab.sign(token=token)
    assert values(lab.sign().analysis)["stage"] == "8+-cell"


def test_an_entry_after_the_signature_reaches_the_ranking_but_no_signed_destination(lab):
    lab.photograph("E1", 116)
    lab.photograph("E2", 116)
    lab.receive(entries("E1", LONG_AGO, pronuclei=1))
    lab.run()
    lab.sign(1, facts=Facts(pronuclei=2))
    lab.run()
    assert not lab.ehr.got(Summary)
    lab.sign(2, values={"gardner-te": "D"})
    lab.run()
    [summary] = lab.ehr.got(Summary)
    assert [each.rank for each in summary.ranking.places] == [1, None]
    assert "Grade D (TE)" in summary.ranking.places[1].reason
    lab.receive(entries("E1", LONG_AGO + timedelta(days=9), pronuclei=1, genetic_test="aneuploid"))
    lab.run()
    assert lab.desk.case(1).specimen.facts == Facts(pronuclei=2, genetic_test="aneuploid")
    assert [each.rank for each in lab.pacs.got(Summary)[-1].ranking.places] == [None, None]
    assert (lab.ehr.got(Summary), len(lab.desk.versions(1))) == ([summary], 2)


def test_a_fact_that_was_cleared_stays_cleared(graded):
    graded.receive(entries("E1", LONG_AGO, fate="discarded"))
    graded.run()
    graded.sign(cleared_facts=["fate"])
    graded.photograph("E1", 140)
    graded.run()
    assert graded.store.reports.latest(1).specimen.facts == Facts()


def test_a_signed_version_keeps_to_its_route(tmp_path, lab):
    routes = [{"name": "all", "destinations": ["export"]}]
    lab = Laboratory(tmp_path, lab.store, lab.clock, Lister(), routes=routes)
    lab.photograph("E1", 116)
    lab.run()
    lab.sign()
    lab.run()
    assert (len(lab.pacs.got(Report)), lab.ehr.log) == (2, [])


def test_blind_mode_hides_grades_until_one_is_entered_and_signs_none_unseen(graded):
    desk = graded.desk
    hidden = desk.case(1, blind_for="ada")
    assert (hidden.blinded, hidden.rationale, hidden.report) == (True, None, None)
    assert not {"quality", "gardner-icm", "acme-score"} & set(values(hidden.analysis))
    with pytest.raises(ReviewError, match="Enter your own grade"):
        graded.sign(token=hidden.token)
    desk.save_draft(1, "ada", hidden.token, Changes(values={"quality": "?", "t2": 25}))
    assert desk.is_blind(1, "ada")
    with pytest.raises(ChangedError, match="hidden are shown"):
        graded.sign(token=hidden.token, values={"quality": "poor"})
    desk.discard_draft(1, "ada")
    assert (desk.is_blind(1, "ada"), desk.is_blind(1, "ben")) == (False, True)
    review = graded.sign(token=desk.case(1, blind_for="ada").token).review
    assert (review.blind, review.blind_values) == (True, {"quality": "poor"})
    graded.photograph("E1", 140)
    graded.run()
    assert desk.is_blind(1, "ada")


def test_what_runs_with_a_signature_fails_with_it(graded):
    def refuse(connection):
        raise OSError("The audit trail is full.")

    with pytest.raises(OSError, match="audit"):
        graded.desk.sign(1, ADA, graded.desk.case(1).token, Changes(comment="Fine."), also=refuse)
    assert graded.desk.case(1).review is None
    assert graded.desk.draft(1, "ada").changes.comment == "Fine."


def test_a_held_embryo_is_not_signed_learnt_from_or_discarded(graded):
    graded.sign()
    graded.photograph("E1", 120, PatientID="other")
    graded.run()
    with pytest.raises(ReviewError, match="held"):
        graded.sign()
    with pytest.raises(EmbryonodeError, match="has been signed"):
        graded.store.embryos.discard(1, graded.clock())
    assert (list(graded.desk.labels()), graded.desk.case(1).state) == ([], "held")


def test_numbers_and_tokens_that_name_nothing_are_refused(graded):
    graded.photograph("E2", 116)
    graded.run()
    for token in ("x", "1.0.1.1.0.0", "1.0.1.1.0.0.\0", graded.desk.case(2).token):
        with pytest.raises(ReviewError, match="token"):
            graded.sign(token=token)
    for embryo_id, assessment in ((3, None), (2**70, None), (1, 2), (1, 0), (1, 2**70)):
        with pytest.raises(NoSuchEmbryoError):
            graded.desk.case(embryo_id, assessment=assessment)


def test_a_signed_grade_ranks_the_embryo_until_it_has_had_time_to_change(lab):
    lab.photograph("E1", 116)
    lab.photograph("E2", 116)
    lab.run()
    lab.sign(values={"gardner-te": "D"})
    for hour, rank in ((117, None), (140, 1)):
        lab.photograph("E1", hour)
        lab.run()
        places = lab.pacs.got(Summary)[-1].ranking.places
        [place] = (each for each in places if each.specimen.identifier == "E1")
        assert place.rank == rank
    assert any("Signed earlier" in each and "4BD" in each for each in place.flags)
