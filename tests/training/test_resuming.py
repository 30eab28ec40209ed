import numpy as np
import pytest

from embryonode.training.resuming import computed_in_batches, computed_once
from embryonode.training.run import Run

NUMBERS = np.arange(20).reshape(10, 2)


def test_an_interrupted_call_computes_only_the_batches_that_are_left(tmp_path):
    starts = []

    def compute(batch):
        starts.append(batch.start)
        if starts == [0, 4]:
            raise KeyboardInterrupt
        return NUMBERS[batch], -NUMBERS[batch, 0]

    arguments = (tmp_path / "kept", 10, 4, compute, "Counting", Run(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        computed_in_batches(*arguments)
    for _ in range(2):
        rows, negated = computed_in_batches(*arguments)
        assert (rows.tolist(), negated.tolist()) == (NUMBERS.tolist(), (-NUMBERS[:, 0]).tolist())
    assert starts == [0, 4, 4, 8]


def test_an_array_is_kept_only_once_it_is_whole(tmp_path):
    with pytest.raises(ZeroDivisionError):
        computed_once(tmp_path / "kept", lambda: 1 / 0)
    computed_once(tmp_path / "kept", lambda: NUMBERS)
    assert computed_once(tmp_path / "kept", lambda: 1 / 0).tolist() == NUMBERS.tolist()
