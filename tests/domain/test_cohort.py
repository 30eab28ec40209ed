from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from embryonode.domain.cohort import cohort_of
from embryonode.domain.embryo import Patient, Study
from tests.report.samples import specimen_of

TOKYO = ZoneInfo("Asia/Tokyo")
NO_DAY = {"inseminated_at": None}


def cohort(study="2.25.1", place="", **fields):
    return cohort_of(specimen_of(**fields), TOKYO, study=study and Study(uid=study), place=place)


def at(day, hour):
    return {"inseminated_at": datetime(2025, 3, day, hour, tzinfo=UTC)}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"cycle": "1"}, {"cycle": "1", "study": "2.25.2", "container": "Dish 2", **NO_DAY}),
        (at(2, 23), {**at(3, 1), "study": "2.25.2"}),
        (NO_DAY, {**NO_DAY, "well": "4"}),
    ],
    ids=["one cycle", "one morning in Tokyo", "one dish"],
)
def test_siblings_share_a_cohort(one, other):
    assert cohort(**one) == cohort(**other) is not None


@pytest.mark.parametrize(
    ("shared", "difference"),
    [
        ({"cycle": "1"}, {"cycle": "2"}),
        ({"cycle": "1"}, {"patient": Patient(id="MRN-0815", issuer="CLINIC")}),
        ({"cycle": "1"}, {"patient": Patient(id="MRN-4711", issuer="OTHER")}),
        ({"cycle": "1"}, {"simulated": True}),
        ({"cycle": "1", "patient": None}, {"study": "2.25.2"}),
        (at(3, 1), at(4, 1)),
        (NO_DAY, {"container": "Dish 2"}),
        (NO_DAY, {"study": "2.25.2"}),
        ({"patient": None, "study": None, "place": "a"}, {"place": "b"}),
    ],
)
def test_patients_and_cycles_are_never_mixed(shared, difference):
    assert cohort(**shared).uid != cohort(**shared | difference).uid


def test_a_patient_alone_is_no_evidence_of_a_cycle():
    assert cohort(container="", well="", **NO_DAY) is None
