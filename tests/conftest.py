from pathlib import Path

import pytest
from hypothesis import settings

from tests.requirements import embryo_data

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real embryo images."""
    return embryo_data()


@pytest.fixture(scope="session")
def models_dir() -> Path:
    """The user's models, downloaded and exported if this is their first use."""
    from embryonode.models.downloads import default_models_dir
    from embryonode.models.install import pull

    pull(default_models_dir())
    return default_models_dir()
