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


@pytest.fixture(scope="session")
def postgres():
    from tests.peers.postgres import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    """Where no store is yet, on each of the two databases."""
    from embryonode.store.place import Place

    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    url = server and server.new_database()
    yield Place(tmp_path / "var", url)
    if server:
        server.drop(url)
