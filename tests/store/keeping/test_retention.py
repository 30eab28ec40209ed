import os
from pathlib import Path

import pytest

from embryonode.config.storage import StorageSettings
from embryonode.domain.results import Report
from embryonode.domain.review import ReviewError
from embryonode.errors import EmbryonodeError
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.keeping import tidy
from embryonode.store.keeping import leftovers, retention
from embryonode.store.keeping.turn import turn
from embryonode.store.people.audit import AuditTrail
from embryonode.store.received import outlines
from tests.pipeline.images import LONG_AGO, entries
from tests.pipeline.laboratory import ADA
from tests.store.keeping.clinic import BEA, Clinic, of

HOURS = (20, 21, 22, 30, 44)
"""The grader cites the last two."""
on_sqlite = pytest.mark.parametrize("place", ["sqlite"], indirect=True)


@pytest.fixture
def reported(clinic):
    clinic.photograph("E1", *HOURS)
    clinic.run()
    return clinic


def test_nothing_goes_unless_retention_is_set_and_the_time_is_up(reported):
    reported.wait(29)
    assert reported.prune().images == 0
    reported.wait(9000)
    (stray := reported.store.files.path("a" * 64)).touch()
    tidy(reported.config, reported.store, reported.clock)
    stray.unlink()  # It is still there.
    assert reported.prune(keep_unsigned=True).unfinished == 1
    assert reported.prune(dry_run=True).images == 5
    assert len(reported.files()) == 5
    assert reported.prune().images == 5
    assert reported.files() == set()
    assert reported.prune() == retention.Pruned()
    assert reported.desk.case(1).analysis.finding("stage").value == "4-cell"
    assert reported.files("attachments")


def test_what_was_remembered_of_the_images_goes_with_them(reported):
    with reported.store.index.writing() as connection:
        outlines.keep(connection, 1, 0, outlines.of(connection, 1), "features")
    for days, left in ((29, "features"), (9000, None)):
        reported.wait(days)
        reported.prune()
        with reported.store.index.reading() as connection:
            assert outlines.memo_of(connection, 1) == left


def test_images_that_a_merge_gave_an_older_embryo_are_kept_for_their_own_time(reported):
    reported.wait(20)
    reported.photograph("E2", 45)
    reported.run()
    reported.desk.merge(2, ADA, "It is one embryo.", into=1)
    reported.run()
    reported.wait(15)
    assert reported.prune().images == len(HOURS)
    reported.wait(20)
    assert reported.prune().images == 1


def _hold(clinic):
    clinic.photograph("E1", 45, **of(BEA))
    clinic.run()


def _fail_analysis(clinic):
    clinic.photograph("E1", 45)
    clinic.grader.analyse = None
    for _ in range(10):
        clinic.run()
        clinic.wait(1)
    assert clinic.desk.case(1).state == "failed"


def _keep_pacs_down(clinic):
    clinic.pacs.fault = "down"
    clinic.photograph("E1", 45)
    clinic.run()


def _leave_pictures(clinic):
    clinic.photograph("E1", 45)
    for step in (clinic.assess, clinic.summarise, clinic.deliver):
        step()


def _leave_summary(clinic):
    clinic.photograph("E2", 45)
    for step in (clinic.assess, clinic.draw, clinic.deliver):
        step()


def _leave_summarys_pictures(clinic):
    _leave_summary(clinic)
    clinic.summarise()
    clinic.deliver()


def _record_live(clinic):
    clinic.record("E1", 45, 45.2)
    clinic.run()
    clinic.record("E1", 45.4)
    clinic.run()
    assert clinic.desk.case(1).state == "live"


def _refuse_delivery(clinic):
    _keep_pacs_down(clinic)
    clinic.wait(1)
    for delivery, _ in clinic.store.deliveries.due(clinic.clock()):
        clinic.store.deliveries.record_attempt(delivery, "failed", "No.", clinic.clock())
    assert "failed" in {each.state for each in clinic.rows()["deliveries"]}


@on_sqlite
@pytest.mark.parametrize(
    "leave_undone",
    [
        lambda clinic: clinic.photograph("E1", 45),
        _record_live,
        _hold,
        _fail_analysis,
        _keep_pacs_down,
        _refuse_delivery,
        _leave_pictures,
        _leave_summary,
        _leave_summarys_pictures,
    ],
)
def test_undelivered_work_is_never_removed(reported, leave_undone):
    leave_undone(reported)
    before = reported.files()
    reported.wait(400)
    assert reported.prune().unfinished
    assert reported.files() == before


def test_what_a_signature_cites_stays_and_can_be_learnt_from(reported):
    report = reported.sign()
    reported.run()
    reported.wait(31)
    assert reported.prune(keep_unsigned=True).images == 3
    cited = {plane.path for stack in report.key_stacks.values() for plane in stack.planes}
    assert reported.files() == cited
    [label] = reported.desk.labels()
    assert all(each.central_plane.path.exists() for each in label.report.key_stacks.values())


@on_sqlite
@pytest.mark.parametrize(
    "wake",
    [
        lambda clinic: clinic.photograph("E1", 60),
        lambda clinic: clinic.receive(entries("E1", LONG_AGO, pronuclei=2)),
        lambda clinic: clinic.desk.reassign(1, ADA, "Swapped.", patient=BEA, cycle="2"),
    ],
)
def test_a_part_of_a_recording_is_never_reported_and_a_resend_mends_it(reported, wake):
    reported.wait(31)
    reported.prune()
    wake(reported)
    for again in (HOURS[:2], HOURS[2:]):
        reported.store.embryos.retry(reported.clock())
        reported.run()
        assert "Retention has removed" in reported.desk.case(1).reason
        assert len(reported.pacs.got(Report)) == 1
        reported.photograph("E1", *again)
    reported.run()
    assert reported.pacs.got(Report)[-1].analysis.finding("t2").evidence == (3,)
    assert len(reported.pacs.got(Report)) == 2
    assert reported.prune().images == 0
    reported.wait(31)
    assert reported.prune().images >= 5


@on_sqlite
def test_a_resend_in_another_encoding_is_not_refused(reported):
    reported.wait(31)
    reported.prune()
    reported.photograph("E1", 20, ImageComments="Forwarded")
    reported.run()
    assert len(reported.pacs.got(Report)) == 1


@on_sqlite
def test_an_entry_long_after_the_signature_needs_no_images(reported):
    reported.sign()
    reported.run()
    reported.wait(31)
    reported.prune()
    reported.receive(entries("E1", LONG_AGO, pronuclei=2))
    reported.run()
    case = reported.desk.case(1)
    assert (case.state, case.specimen.facts.pronuclei) == ("reported", 2)


@on_sqlite
def test_what_cannot_be_seen_is_neither_signed_nor_explained(reported):
    token = reported.desk.case(1).token
    reported.wait(31)
    reported.prune()
    with pytest.raises(ReviewError, match="images have been removed"):
        reported.sign(token=token)
    with pytest.raises(EmbryonodeError, match="removed its images"):
        reported.store.supplements.request(reported.desk.case(1).report.uid, "stage", LONG_AGO)


def test_an_image_that_comes_while_retention_looks_saves_its_embryo(reported, monkeypatch):
    reported.wait(31)
    writing = reported.store.index.writing

    def after_an_image():
        if looked:
            looked.clear()
            reported.photograph("E1", 60)
        return writing()

    looked, uncited = [], retention._uncited
    monkeypatch.setattr(retention, "_uncited", lambda *a: looked.append(1) or uncited(*a))
    monkeypatch.setattr(reported.store.index, "writing", after_an_image)
    assert reported.prune().images == 0
    assert len(reported.files()) == 6


def test_a_crash_before_the_unlinking_is_made_good_and_a_backup_has_the_right_of_way(
    reported, monkeypatch, tmp_path
):
    reported.wait(31)
    with monkeypatch.context() as patched:
        patched.setattr(Path, "unlink", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            reported.prune()
    with turn(reported.store.place.data_dir):
        tidy(reported.config, reported.store, reported.clock)
    assert len(reported.files()) == 5
    tidy(reported.config, reported.store, reported.clock)
    assert reported.files() == set()


def test_quarantined_objects_and_old_strays_go_but_not_a_file_that_is_arriving(clinic, tmp_path):
    clinic = Clinic(
        tmp_path, clinic.store, storage={"keep_quarantined_days": 7, "keep_images_days": 7}
    )
    clinic.photograph("E1", 44)
    [image] = clinic.files()
    with pytest.raises(UnreadableObjectError):
        clinic.receiving.receive(b"junk", "CT", "EMBRYONODE")
    stray, arriving = (clinic.store.files.path(each * 64) for each in "ab")
    for each in (stray, arriving):
        each.write_bytes(b"x")
    for each in (stray, image):
        os.utime(each, (0, 0))
    clinic.wait(8)
    tidy(clinic.config, clinic.store, clinic.clock)
    assert clinic.files() == {image, arriving}
    assert len(clinic.rows()["objects"]) == 1


def test_a_file_that_gained_its_row_after_it_was_found_stray_is_left(clinic):
    clinic.photograph("E1", 44)
    [image] = clinic.files()
    with clinic.store.index.writing() as connection:
        leftovers.add(connection, leftovers.Kind.OBJECT, [image.name])
    leftovers.clear(clinic.store)
    assert image.exists()


def test_the_trail_records_each_version_and_change_but_not_each_live_stack(clinic):
    for step in range(12):
        clinic.record("E1", 30 + step / 6)
        clinic.run()
    clinic.wait(1)
    clinic.run()
    clinic.wait(31)
    clinic.prune()
    trail = AuditTrail(clinic.store.index)
    analysed = [each.detail for each in trail.find(action="analysed", embryo=1).values()]
    versions = [f"version {each.version} by grader 1" for each in clinic.pacs.got(Report)]
    assert [each for each in analysed[::-1] if each != "live"] == versions
    assert versions
    assert analysed.count("live") <= 1
    assert [each.detail for each in trail.find(action="expired").values()] == ["images 12"]


@on_sqlite
def test_what_an_ehr_awaits_a_signature_for_keeps_its_images_unless_told_otherwise(reported):
    def tidied(**storage):
        settings = StorageSettings(keep_images_days=30, **storage)
        config = reported.config.model_copy(update={"storage": settings})
        tidy(config, reported.store, reported.clock)
        return len(reported.files())

    reported.wait(31)
    assert (reported.ehr.got(Report), tidied()) == ([], len(HOURS))
    assert tidied(keep_unsigned=False) == 0
