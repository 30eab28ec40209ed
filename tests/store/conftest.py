import pytest

from embryonode.store.folder import own
from embryonode.store.place import Place


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "var"


@pytest.fixture
def store(data_dir):
    with own(Place(data_dir)) as store:
        yield store
