"""An HL7 receiver keeps what came last, so the outbox must never send it an older version."""

from datetime import timedelta

import pytest

from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.store.folder import own
from embryonode.store.running.overview import overview
from tests.peers.mllp import acknowledgement, receiving_hl7, segments, validated
from tests.pipeline.images import image
from tests.pipeline.laboratory import Laboratory, StillClock


@pytest.fixture
def lis():
    with receiving_hl7() as receiver:
        yield receiver


@pytest.fixture
def laboratory(tmp_path, place, lis):
    table = {"name": "lis", "kind": "hl7", "host": "127.0.0.1", "port": lis.port, "release": "all"}
    table |= {"assigning_authority": "A", "issuers": {image().get("IssuerOfPatientID", "B"): "B"}}
    with own(place) as store:
        lab = Laboratory(tmp_path, store, StillClock(), destinations=[table])
        lab.delivering = Delivering(lab.config, store, lab.clock)
        lab.photograph("E1", 116)
        lab.assess()
        yield lab


def answer(lis, code):
    lis.answer = lambda control_id: [acknowledgement(code, control_id)]


def statuses(lis):
    return "".join(segments(validated(raw), "OBR")[0].obr_25.to_er7() for raw in lis.received)


def test_neither_a_machines_version_nor_an_amended_signature_is_retried_over_a_later_one(
    laboratory, lis
):
    answer(lis, "AE")
    laboratory.deliver()
    laboratory.sign()
    laboratory.deliver()
    answer(lis, "AA")
    laboratory.sign(values={"gardner-icm": "C"})
    laboratory.deliver()
    assert statuses(lis) == "PFC"
    laboratory.clock.now += timedelta(hours=1)
    laboratory.store.deliveries.retry(laboratory.clock())
    laboratory.deliver()
    assert statuses(lis) == "PFC"
    assert segments(validated(lis.received[0]), "OBR")[0].obr_7.to_er7().endswith("+0900")


def deleted(raw):
    found = segments(validated(raw), "OBX")
    return {each.obx_3.to_er7().split("^")[0] for each in found if each.obx_11.to_er7() == "D"}


def test_a_finding_is_deleted_even_if_the_version_that_dropped_it_never_arrived(laboratory, lis):
    laboratory.photograph("E2", 44)
    laboratory.assess()
    laboratory.deliver()
    answer(lis, "AE")
    laboratory.photograph("E2", 116)
    laboratory.assess()
    laboratory.deliver()
    answer(lis, "AA")
    for hours in (140, 164):
        laboratory.photograph("E2", hours)
        laboratory.assess()
        laboratory.deliver()
    forecast = {"blastocyst-probability"}
    assert [*map(deleted, lis.received[2:])] == [forecast, forecast, set()]


def test_pages_that_are_not_sent_do_not_count_as_delivered(laboratory, lis, place):
    laboratory.run()
    counted = overview(place)
    assert (len(lis.received), counted.deliveries["delivered"]) == (1, 1)
    assert (counted.supplements["done"], sum(counted.supplement_deliveries.values())) == (1, 0)
