import pytest

from embryonode.store.folder import own


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "var"


@pytest.fixture
def store(data_dir):
    with own(data_dir) as store:
        yield store
