"""A laboratory with two patients, whose pages bear their names as real ones do."""

from dataclasses import replace
from datetime import date, timedelta

import sqlalchemy as sa

from embryonode.domain.attachments import Attachment, Rendered
from embryonode.domain.embryo import Patient
from embryonode.domain.identifiers import derived_uid
from embryonode.store.keeping import retention, schema
from embryonode.store.people.audit import Actor
from embryonode.store.tables import embryos
from embryonode.store.tables.outlines import memos
from tests.pipeline.laboratory import Laboratory, StillClock

ALMA = Patient(id="MRN-4711", name="Testerson^Alma", birth_date=date(1987, 6, 5))
BEA = Patient(id="MRN-47110", name="Otherwoman^Beatrix")


def of(patient):
    return {
        "PatientID": patient.id,
        "IssuerOfPatientID": patient.issuer,
        "PatientName": patient.name,
        "PatientBirthDate": f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        "AccessionNumber": f"ACC{patient.name[:4]}",
        "StudyInstanceUID": derived_uid("study", *patient.key),
    }


def _draw(drawing):
    uid = derived_uid(drawing.document.uid, "page")
    page = Attachment(uid=uid, name="a", title="A", media_type="application/pdf")
    return [Rendered(attachment=page, content=repr(drawing.document.patient).encode())]


class Clinic(Laboratory):
    def __init__(self, folder, store, clock=None, **settings):
        super().__init__(folder, store, clock or StillClock(), **settings)
        self.supplementing = replace(self.supplementing, draw=_draw)

    @property
    def by(self):
        return Actor("the command line", self.clock())

    def wait(self, days):
        self.clock.now += timedelta(days=days)

    def prune(self, dry_run=False, **policy):
        policy = retention.Policy(**{"images_days": 30} | policy)
        return retention.prune(self.store, policy, self.by, dry_run=dry_run)

    def memorise(self, text):
        """As the real analyst does for each recording."""
        with self.store.index.writing() as connection:
            rows = sa.select(embryos.c.id, sa.literal(text))
            connection.execute(sa.insert(memos).from_select(["embryo_id", "document"], rows))

    def files(self, folder="objects"):
        return {each for each in (self.store.place.data_dir / folder).rglob("*") if each.is_file()}

    def rows(self, *leaving_out):
        with self.store.index.reading() as connection:
            return {
                table.name: connection.execute(sa.select(table).order_by(*table.primary_key)).all()
                for table in schema.all_tables()
                if table.name not in leaving_out
            }
