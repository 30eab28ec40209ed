import pytest

from tests.end_to_end.commands import ID_SYSTEM, PATIENT_ID
from tests.peers.medplum import running_medplum
from tests.peers.orthanc import running_orthanc


@pytest.fixture(scope="module")
def router():
    with running_medplum() as medplum:
        yield medplum


@pytest.fixture
def medplum(router):
    router.clear()
    router.add_patient(ID_SYSTEM, PATIENT_ID)
    return router


@pytest.fixture
def orthanc(tmp_path):
    with running_orthanc(tmp_path / "orthanc") as orthanc:
        orthanc.add_modality("EMBRYONODE")
        yield orthanc
