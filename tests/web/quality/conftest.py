import pytest

from tests.pipeline.conftest import lab  # noqa: F401


@pytest.fixture
def stages(lab):  # noqa: F811
    return lab
