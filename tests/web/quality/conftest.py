import pytest


@pytest.fixture
def stages(lab):
    return lab
