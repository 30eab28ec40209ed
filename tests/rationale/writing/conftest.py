import pytest

from embryonode.rationale.composer import Composer


@pytest.fixture(scope="package")
def composer(models_dir):
    return Composer(models_dir)
