import pytest

from embryonode_plugins.blastocyst.training import timing
from tests.plugins.blastocyst.training.populations import course


def test_the_interval_covers_nine_in_ten_embryos_that_it_never_saw():
    timings = timing.learn([course(n) for n in range(160)])
    outlooks = timing.score(timings, [course(n) for n in range(1000, 1500)])
    held = [o.expected[0] <= o.course.cavity <= o.expected[2] for o in outlooks if o.expected]
    assert sum(held) / len(held) == pytest.approx(0.9, abs=0.04)
    morula = timings["morula"]
    assert morula.expect(92, entered=84)[1] < morula.expect(92, entered=91)[1]
    assert timings["4-cell"].usual_hours[1] < 80 < morula.usual_hours[1]


def test_a_few_timelines_teach_nothing():
    assert timing.learn([course(n) for n in range(30)]) is None
