from benchmarks.faults import kills


def test_kill_9_in_each_phase_loses_and_doubles_nothing(models_dir):
    found = kills.main(seed=1, count=3)
    assert found["images"] == 18
    assert found["reports"] >= 2
