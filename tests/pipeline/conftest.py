import pytest

from tests.pipeline.travel import TravellingClock


@pytest.fixture
def clock():
    return TravellingClock()
