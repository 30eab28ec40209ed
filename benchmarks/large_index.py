"""The index of a laboratory that has received many images. Their files are left out."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import islice, product

import sqlalchemy as sa

from embryonode.domain.cohort import cohort_of
from embryonode.domain.identifiers import derived_uid
from embryonode.intake.headers import read_instance
from embryonode.intake.identity import embryo_key
from embryonode.intake.profiles import load_profiles
from embryonode.store.assessed import members
from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects
from tests.pipeline.images import encoded, image

IMAGES = 480 * 7
"""Of each embryo, as of the reference embryo."""
CYCLE = 8
INCUBATOR = 240
"""Embryos that are photographed in turn, so that each one's rows lie far apart."""
_PLANES, _ROWS_AT_ONCE = 7, 5000
_BEGAN = datetime(2023, 1, 2, tzinfo=UTC)


def fill(store, rows, images=IMAGES):
    """Finished embryos with that many rows in all. Fingerprints and UIDs are scattered."""
    sample = read_instance(encoded(image()), load_profiles(), calling_ae="", site_zone=UTC)
    with store.index.writing() as connection:
        if not store.place.database_url:
            connection.exec_driver_sql("PRAGMA cache_size = -500000")
        headers = [_add_embryo(connection, sample, n) for n in range(-(-rows // images))]
        made = islice(_rows(headers, sample.sop_instance_uid, images), rows)
        while batch := list(islice(made, _ROWS_AT_ONCE)):
            connection.execute(sa.insert(objects), batch)
    store.close()  # The cache goes with its connection.


def _add_embryo(connection, sample, number):
    """Its number in the index, and the header that all of its images have but for their UIDs."""
    uid = derived_uid("specimen", number)
    patient = sample.patient.model_copy(update={"id": f"FORMER-{number // CYCLE}"})
    specimen = sample.specimen.model_copy(update={"uid": uid, "patient": patient})
    key = embryo_key("specimen-uid", uid)
    row = {"key": key, "identifier": specimen.identifier, "revision": 1, "attempts": 0}
    row |= {"state": EmbryoState.REPORTED, "last_received_at": _BEGAN}
    embryo = connection.scalar(sa.insert(embryos).returning(embryos.c.id), row)
    members.expect(connection, embryo, cohort_of(specimen, UTC), _BEGAN)
    instance = sample.model_copy(update={"embryo_key": key, "specimen": specimen})
    return embryo, instance.model_dump_json()


def _rows(headers, sample_uid, images):
    same = {"state": ObjectState.STORED, "calling_ae": "INCUBATOR", "size_bytes": 20_000}
    for first in range(0, len(headers), INCUBATOR):
        together = headers[first : first + INCUBATOR]
        for run, (embryo, header), plane in product(
            range(images // _PLANES), together, range(_PLANES)
        ):
            fingerprint = sha256(f"{embryo} {run} {plane}".encode()).hexdigest()
            uid = f"2.25.{int(fingerprint[32:], 16)}"
            yield same | {
                "fingerprint": fingerprint,
                "sop_instance_uid": uid,
                "embryo_id": embryo,
                "header": header.replace(sample_uid, uid),
                "received_at": _BEGAN + timedelta(minutes=15 * run),
            }
