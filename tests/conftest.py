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
