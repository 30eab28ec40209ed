from dataclasses import replace

import numpy as np
import pytest

from embryonode.sdk.training import Run
from embryonode_plugins.blastocyst.training import censoring, cutoffs, protocol
from embryonode_plugins.blastocyst.training.settings import DEFAULT
from tests.plugins.blastocyst.training.populations import course, material

QUICK = replace(DEFAULT, hidden=16, steps=60, learning_rate=0.02, folds=2, runs=2)


def earned(courses, tmp_path):
    return cutoffs.earned(courses, cutoffs.cross_validate(material(courses), QUICK, Run(tmp_path)))


def test_a_day_beats_the_base_rate_only_once_its_images_tell_the_outcome(tmp_path):
    odds = earned([course(n, arrest=np.inf if n % 2 else 48) for n in range(120)], tmp_path)
    assert [odds.cutoffs[day].beats_base_rate for day in (1, 2, 3, 4)] == [False, False, True, True]
    assert odds.base_rate(44) == pytest.approx(0.5)


def test_a_few_failures_earn_no_sure_forecast_however_plain(tmp_path):
    odds = earned([course(n, arrest=np.inf if n % 8 else 48) for n in range(80)], tmp_path)
    assert odds.cutoffs[4].slope > 0
    assert not any(cutoff.beats_base_rate for cutoff in odds.cutoffs.values())


def test_recordings_that_stop_at_random_leave_the_base_rate_as_it_was():
    ends = np.random.default_rng(0).choice([70, 98, 140], 1200)
    courses = [course(n, end, np.inf if n % 2 else 48) for n, end in enumerate(ends)]
    assert np.mean([c.outcome for c in courses if c.outcome is not None]) > 0.57
    assert censoring.base_rates(courses)[10] == pytest.approx(0.5, abs=0.04)


def test_the_length_of_a_recording_alone_gives_the_papers_label(tmp_path):
    courses = [course(n, end=140 if n % 3 else 70) for n in range(60)]
    table = protocol.table(protocol.cross_validate(material(courses), QUICK, Run(tmp_path)))
    assert [row[:4] for row in table.rows] == [
        ("Composed", name, 60, 20)
        for name in ("LSTM with attention", "Plain LSTM", "Recording length alone")
    ]
    assert all(float(row[4].split("%")[0]) > 90 for row in table.rows)
