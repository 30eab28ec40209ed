import pytest

from embryonode.store.folder import own
from tests.store.keeping.clinic import Clinic


@pytest.fixture
def clinic(place, tmp_path):
    with own(place) as store:
        yield Clinic(tmp_path, store)
