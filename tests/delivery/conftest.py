import pytest

from tests.delivery.charts import ZOE
from tests.peers.gateway import gateway_to
from tests.report.samples import PATIENT, PATIENT_SYSTEM


@pytest.fixture
def ehr(medplum):
    medplum.patient = medplum.add_patient(PATIENT_SYSTEM, PATIENT.id, **ZOE)
    return medplum


@pytest.fixture
def gateway(ehr):
    with gateway_to(ehr) as running:
        yield running
