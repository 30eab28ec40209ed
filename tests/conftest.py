import gc
import logging
import sys
from pathlib import Path

import pytest
import structlog
from hypothesis import settings

from tests.peers.medplum import running_medplum
from tests.requirements import embryo_data
from tests.scratch import keep_scratch_in_memory

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_FEW_AND_LONG = {"demo", "end_to_end", "faults", "training"}


def pytest_configure():
    keep_scratch_in_memory()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Searching what torch and the like have imported for garbage takes a sixth of a run."""
    gc.set_threshold(50_000)
    collected = yield
    gc.freeze()
    return collected


def pytest_collection_modifyitems(items):
    """Long tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: _FEW_AND_LONG.isdisjoint(item.nodeid.split("/")))


@pytest.fixture(scope="session", autouse=True)
def _quick_stores():
    from alembic import command

    from tests.store.shortcuts import replaying, share_compiled_statements

    share_compiled_statements()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "upgrade", replaying(command.upgrade))
        yield


@pytest.fixture(autouse=True)
def _log_as_it_was():
    """A command that ran in this process would leave the log writing to its closed stream."""
    handlers, level, before = [*logging.root.handlers], logging.root.level, structlog.get_config()
    yield
    logging.root.handlers[:] = handlers
    logging.root.setLevel(level)
    structlog.configure(**before)


@pytest.fixture(autouse=True)
def yielded():
    """The processes that would run only on an idle core. Other tests leave none, so they do not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("embryonode.worker._yield_to_all", (pids := []).append)
        yield pids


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
def router():
    """Medplum's, as the last test left it."""
    with running_medplum() as medplum:
        yield medplum


@pytest.fixture
def medplum(router):
    router.clear()
    return router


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


@pytest.fixture
def clock():
    from tests.pipeline.travel import TravellingClock

    return TravellingClock()


@pytest.fixture(scope="session")
def composer(models_dir):
    from embryonode.rationale.composer import Composer

    return Composer(models_dir)


@pytest.fixture
def store(tmp_path):
    from embryonode.store.folder import own
    from embryonode.store.place import Place

    with own(Place(tmp_path / "var")) as store:
        yield store


@pytest.fixture
def stages(tmp_path, store, composer, clock):
    from tests.pipeline.stages import Stages

    return Stages(tmp_path, store, composer, clock)


@pytest.fixture
def lab(tmp_path, store):
    from tests.pipeline.laboratory import Laboratory, StillClock

    return Laboratory(tmp_path, store, StillClock())


@pytest.fixture
def run(monkeypatch, capfd):
    """The command, in this process. Gives its exit status, standard output and standard error."""
    from embryonode.cli import main

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["embryonode", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, *capfd.readouterr()

    return invoke
