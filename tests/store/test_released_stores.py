"""Each release's store must open, whole, for ever. Mend the code or add a migration, never it."""

import shutil
from io import BytesIO
from pathlib import Path

import PIL.Image
import pytest
import sqlalchemy as sa

from embryonode.delivery.folder import FolderDestination
from embryonode.domain.cohort import Summary
from embryonode.domain.results import Report
from embryonode.imaging.pixels import decode
from embryonode.store import tables
from embryonode.store.folder import own
from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import AuditTrail
from embryonode.store.place import Place
from embryonode.store.received.content import fingerprint_of
from embryonode.store.tables.reviews import withdrawals
from tests.pipeline.laboratory import ADA, Laboratory, StillClock
from tests.store.make_released_store import RELEASED, make, photograph

ARCHIVES = sorted(RELEASED.glob("*.tar.xz"))


@pytest.fixture(params=[*ARCHIVES, None], ids=lambda it: it.name if it else "this version")
def lab(request, tmp_path):
    assert ARCHIVES
    archive = request.param or make(tmp_path)
    assert archive.stat().st_size < 700_000
    shutil.unpack_archive(archive, tmp_path)
    with own(Place(tmp_path / "var")) as store:
        yield Laboratory(tmp_path, store, StillClock())


def column(lab, which):
    with lab.store.index.reading() as connection:
        return connection.scalars(sa.select(which)).all()


def test_all_that_a_released_store_holds_is_readable_and_its_node_carries_on(lab, tmp_path):
    _check_files(lab)
    _check_documents(lab, tmp_path)
    _check_reviews(lab)
    _carry_on(lab)


def _check_files(lab):
    fingerprints = column(lab, tables.objects.c.fingerprint)
    assert len(fingerprints) == 7
    for each in fingerprints:
        assert fingerprint_of(lab.store.files.path(each).read_bytes()) == each
    drawn = [
        e for n in column(lab, tables.supplements.c.id) for e in lab.store.supplements.rendered(n)
    ]
    assert {each.attachment.is_picture for each in drawn} == {True, False}
    for each in drawn:
        if each.attachment.is_picture:
            PIL.Image.open(BytesIO(each.content)).load()
        else:
            assert each.content.rstrip().endswith(b"%%EOF")


def _check_documents(lab, folder: Path):
    export = FolderDestination(lab.config.destinations[0])
    documents = [lab.store.reports.get(uid) for uid in column(lab, tables.reports.c.uid)]
    assert {type(each) for each in documents} == {Report, Summary}
    for each in documents:
        assert each.simulated
        export.deliver(each)
        for stack in getattr(each, "key_stacks", {}).values():
            assert decode(stack.central_plane).std() > 0
    assert len(list((folder / "out").rglob("*.dcm"))) == len(documents)
    taken_back = [lab.store.withdrawals.get(uid) for uid in column(lab, withdrawals.c.uid)]
    assert {each.cause for each in taken_back} == {"insemination"}


def _check_reviews(lab):
    signed, corrected = lab.desk.case(1), lab.desk.case(2)
    assert (signed.review.reviewer, signed.review.comment) == (ADA, "Even cells.")
    assert signed.specimen.facts.pronuclei == 2
    assert ("ehr", "delivered") in {
        (e.destination, e.state) for e in lab.desk.versions(1)[0].sendings
    }
    assert [each.made.reason for each in corrected.corrections] == ["The clock was wrong."]
    assert [each.hours_post_insemination for each in corrected.record.stacks] == [21, 45]
    assert lab.desk.draft(2, ADA.account).changes.comment == "Look again."
    assert Accounts(lab.store.index).named(ADA.account).signs
    assert AuditTrail(lab.store.index).find(action="analysed", embryo=1)


def _carry_on(lab):
    lab.receive(photograph(1, 44), photograph(2, 60))
    lab.run()
    sent = [(each.specimen.identifier, each.version) for each in lab.pacs.got(Report)]
    assert sorted(sent) == [("E2", 3), ("E3", 1), ("E4", 1)]
    assert len(lab.pacs.got(Summary)[-1].ranking.places) == 4
    assert lab.sign(1, comment="Amended.").review.amends
