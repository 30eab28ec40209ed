import pytest


@pytest.fixture
def data_dir(tmp_path):
    """That of `store`."""
    return tmp_path / "var"
