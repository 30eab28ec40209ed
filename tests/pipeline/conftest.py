import pytest

from embryonode.rationale.composer import Composer
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.pipeline.laboratory import Laboratory, StillClock
from tests.pipeline.stages import Stages
from tests.pipeline.travel import TravellingClock


@pytest.fixture
def clock():
    return TravellingClock()


@pytest.fixture(scope="session")
def composer(models_dir):
    return Composer(models_dir)


@pytest.fixture
def stages(tmp_path, composer, clock):
    with own(Place(tmp_path / "var")) as store:
        yield Stages(tmp_path, store, composer, clock)


@pytest.fixture
def lab(tmp_path):
    with own(Place(tmp_path / "var")) as store:
        yield Laboratory(tmp_path, store, StillClock())
