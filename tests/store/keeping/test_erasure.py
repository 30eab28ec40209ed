import re
import subprocess
from pathlib import Path

import pytest
from pydicom import dcmread

from embryonode.domain.results import Report
from embryonode.domain.review import Changes
from embryonode.errors import EmbryonodeError
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.keeping import tidy
from embryonode.store.keeping import erasure, schema
from embryonode.store.keeping.backup import back_up
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.received.watched import Watched
from embryonode.store.reviewed.worklist import Worklist
from embryonode.web.viewing.listing import Listing
from tests.peers.postgres import postgres_program
from tests.pipeline.images import LONG_AGO, encoded, entries, image
from tests.pipeline.laboratory import ADA
from tests.store.keeping.clinic import ALMA, BEA, of

HER = re.compile(rb"Testerson|Alma|MRN-?4711(?!0)|19870605|1987-06-05|ACCTest", re.IGNORECASE)
ERASED_BY_VALUE = {
    "watch_problems",
    "embryos",
    "cohorts",
    "expired",
    "withdrawals",
    "learnt",
    "totals",
    "filings",
}
FREE_OF_PATIENTS = {
    *("watch_recordings", "watch_files", "watch_places"),  # Hashes, which keep her from returning.
    "watch_folders",
    *("accounts", "credentials", "audit", "candidates", "promotions", "leftovers", "outages"),
}
on_sqlite = pytest.mark.parametrize("place", ["sqlite"], indirect=True)


def erase(clinic, patient=ALMA, issuer=None):
    return erasure.erase(clinic.store, erasure.plan(clinic.store, patient.id, issuer), clinic.by)


def where_she_is(clinic):
    """Read by another process, since closing the index's file here would drop SQLite's locks."""
    place = clinic.store.place
    command = ["tar", "-cf", "-", "-C", place.data_dir, "."]
    everything = subprocess.run(command, check=True, capture_output=True).stdout
    if place.database_url:
        command = [postgres_program("pg_dump"), place.database_url]
        everything += subprocess.run(command, check=True, capture_output=True).stdout
    return [everything[max(e.start() - 60, 0) : e.end() + 30] for e in HER.finditer(everything)][:9]


def list_all(clinic):
    worklist = Worklist(clinic.store.index)
    Listing(worklist, clinic.desk).catch_up()
    return worklist.page("", "all", 0, 99)


def test_every_table_is_erased_or_declared_free_of_patients():
    reached = set(ERASED_BY_VALUE)
    for table in schema.all_tables():
        parents = {key.column.table.name for key in table.foreign_keys}
        reached |= {table.name} if parents & reached else set()
    assert {each.name for each in schema.all_tables()} - reached == FREE_OF_PATIENTS


def test_no_byte_names_her_afterwards_and_the_other_patient_is_untouched(clinic):
    for name in ("B1", "B2"):
        clinic.photograph(name, 30, 44, **of(BEA))
    clinic.run()
    clinic.sign()
    clinic.run()
    list_all(clinic)
    rows, files = clinic.rows("audit"), clinic.files() | clinic.files("attachments")

    for name in ("E1", "E2", "E3", "E4", "E5"):
        clinic.photograph(name, 30, 44, **of(ALMA))
    clinic.receive(entries("E1", LONG_AGO, pronuclei=2))
    clinic.photograph("E1", 44, **of(ALMA), ImageComments="A conflicting copy")
    clinic.photograph("E5", 45, **of(ALMA) | {"PatientName": "Testerson^Olga"})
    clinic.run()
    clinic.store.embryos.discard(7, clinic.clock())
    signed = clinic.sign(3, comment="Alma Testerson's best.")
    clinic.desk.save_draft(4, "ada", clinic.desk.case(4).token, Changes(comment="Ask Alma."))
    clinic.desk.retract(5, ADA, "Mrs Testerson has only three.")
    clinic.desk.split(6, ADA, "Two embryos.", identifier="E6", from_frame=1)
    clinic.run()
    clinic.photograph("E2", 60, **of(ALMA))
    clinic.assess()
    list_all(clinic)
    whole = encoded(image("E7", **of(ALMA)))
    for unreadable in (whole[:-20], whole[200:], b"PID|1||MRN-4711||Testerson^Alma"):
        with pytest.raises(UnreadableObjectError):
            clinic.receiving.receive(unreadable, "PACS", "EMBRYONODE")
    Watched(clinic.store.index).tell("share", {"Testerson": "It is empty."}, clinic.clock())
    data_dir = clinic.store.place.data_dir
    (data_dir / "training/reviews-quality").mkdir(parents=True)
    strays = ("incoming/a", "attachments/1.2.pdf", "training/reviews-quality/a.png")
    for stray in (clinic.store.files.path("a" * 64), *(data_dir / each for each in strays)):
        stray.write_bytes(whole)
    assert where_she_is(clinic)

    done = erase(clinic)

    assert where_she_is(clinic) == []
    assert clinic.rows("audit") == rows
    assert clinic.files() | clinic.files("attachments") == files
    assert (done.traces.reached, bool(done.traces.undelivered)) == ({"export", "ehr"}, True)
    erased = [each for each in clinic.rows()["audit"] if each.action == "erased"]
    assert [each.embryo for each in erased] == [3, 4, 5, 6, 7, 8, None]
    assert not clinic.store.reports.has(signed.uid)
    assert not erasure.plan(clinic.store, ALMA.id, None)


def test_an_embryo_that_was_moved_to_another_patient_stays_whole_without_her(clinic, tmp_path):
    labelled = of(ALMA) | {"SeriesDescription": "Alma MRN-4711", "ContainerIdentifier": "Testerson"}
    for name in ("E1", "E2", "E3"):
        clinic.photograph(name, 30, 44, **labelled)
    clinic.run()
    clinic.desk.reassign(1, ADA, "Not Alma Testerson's (MRN-4711).", patient=BEA, cycle="2")
    moved = clinic.desk.split(2, ADA, "Two embryos.", identifier="E4", from_frame=1).other_id
    clinic.desk.reassign(moved, ADA, "Nor this.", patient=BEA, cycle="2")
    with pytest.raises(EmbryonodeError, match="still to be withdrawn from export"):
        erase(clinic)
    clinic.run()
    signed = clinic.sign(1)
    clinic.run()
    clinic.memorise("Testerson.dcm was skipped.")
    pixels = [dcmread(each.path).PixelData for each in clinic.desk.objects(1)]

    erase(clinic)

    listed = [each for group in list_all(clinic).groups for each in group.embryos]
    assert where_she_is(clinic) == []
    assert {each.embryo_id for each in listed if each.patient_id == BEA.id} == {1, moved}
    assert [dcmread(each.path).PixelData for each in clinic.desk.objects(1)] == pixels
    assert clinic.desk.case(1).report.review == signed.review
    assert back_up(clinic.store, tmp_path / "backup", clinic.by).missing == []
    for number in (1, moved):
        record = clinic.desk.case(number).record
        assert record.specimen.patient == BEA
        assert all(plane.misfiled for stack in record.stacks for plane in stack.planes)
    amended = clinic.sign(1, comment="Checked again.")
    assert (amended.version, amended.assessment) == (signed.version + 1, signed.assessment)
    clinic.run()
    assert clinic.ehr.got(Report)[-1].uid == amended.uid
    erase(clinic, BEA)
    assert not any(clinic.rows("audit").values())


def test_an_embryo_that_was_moved_to_her_goes_and_its_old_siblings_stay(clinic):
    for name in ("B1", "B2", "B3"):
        clinic.photograph(name, 30, 44, **of(BEA))
    clinic.run()
    clinic.desk.reassign(1, ADA, "It is Alma Testerson's.", patient=ALMA, cycle="2")
    clinic.desk.reassign(2, ADA, "So is this.", patient=ALMA, cycle="2")
    clinic.run()
    clinic.desk.undo(2, ADA, "No, not MRN-4711.")
    clinic.run()
    erase(clinic)
    assert where_she_is(clinic) == []
    assert [each.id for each in clinic.rows()["embryos"]] == [2, 3]
    assert len(clinic.files()) == 4
    clinic.photograph("B2", 60, **of(BEA))
    clinic.run()
    assert [each.specimen.patient for each in clinic.store.reports.current()] == [BEA, BEA]


@on_sqlite
@pytest.mark.parametrize("hours", [44, 45], ids=["disputed", "mixed"])
def test_an_embryo_of_two_patients_must_be_settled_first(clinic, hours):
    clinic.photograph("B1", 44, **of(BEA))
    clinic.photograph("B1", hours, **of(ALMA))
    clinic.run()
    with pytest.raises(EmbryonodeError, match="Embryo 1 has images of this patient and of another"):
        erase(clinic)
    clinic.store.embryos.discard(1, clinic.clock())
    erase(clinic)
    assert where_she_is(clinic) == []
    assert [dcmread(each).PatientID for each in clinic.files()] == [BEA.id]


def test_one_id_under_two_issuers_or_in_two_cases_is_two_patients(clinic):
    for name, issuer, patient_id in (("E1", "A", "x%1"), ("E2", "B", "x%1"), ("E3", "A", "X%1")):
        clinic.photograph(name, 44, PatientID=patient_id, IssuerOfPatientID=issuer)
    with pytest.raises(EmbryonodeError, match="--issuer 'A' or --issuer 'B'"):
        erasure.plan(clinic.store, "x%1", None)
    assert not erasure.plan(clinic.store, "x%", None)
    done = erasure.erase(clinic.store, erasure.plan(clinic.store, "x%1", "A"), clinic.by)
    assert done.traces.lookalikes == {("B", "x%1"), ("A", "X%1")}
    assert [each.identifier for each in clinic.rows()["embryos"]] == ["E2", "E3"]


def test_the_node_finishes_an_erasure_that_a_crash_cut_short(clinic, monkeypatch):
    clinic.photograph("E1", 30, 44, **of(ALMA))
    clinic.run()
    with monkeypatch.context() as patched:
        patched.setattr(Path, "unlink", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erase(clinic)
    assert where_she_is(clinic)
    tidy(clinic.config, clinic.store, clinic.clock)
    assert where_she_is(clinic) == []


@on_sqlite
@pytest.mark.parametrize("stage", ["assessing", "supplementing", "delivering"])
def test_a_job_that_was_under_way_brings_nothing_back_and_touches_nobody_else(clinic, stage):
    clinic.photograph("E1", 44, **of(ALMA))
    owner, name, step = {
        "assessing": (clinic.grader, "analyse", clinic.assess),
        "supplementing": (clinic.supplementing, "draw", clinic.draw),
        "delivering": (clinic.pacs, "deliver", clinic.deliver),
    }[stage]
    work = getattr(owner, name)

    def erased_meanwhile(*arguments, **options):
        object.__setattr__(owner, name, work)
        erase(clinic)
        clinic.photograph("B1", 44, **of(BEA))
        clinic.assess()
        return work(*arguments, **options)

    if stage != "assessing":
        clinic.assess()
    object.__setattr__(owner, name, erased_meanwhile)
    step()
    clinic.run()
    assert where_she_is(clinic) == []
    assert clinic.pacs.got(Report)[-1].patient == BEA


@on_sqlite
def test_a_model_that_learnt_from_her_is_named(clinic):
    clinic.photograph("E1", 44, **of(ALMA))
    clinic.run()
    candidates = Candidates(clinic.store.index)
    candidates.finish(candidates.begin("quality", clinic.by), "0", [(clinic.sign().uid, "pixels")])
    assert erase(clinic).traces.candidates == {1}
    assert candidates.pixels_learnt(1) == set()
