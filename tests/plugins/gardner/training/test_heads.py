import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from embryonode.sdk.training import Run
from embryonode_plugins.gardner.training.ordinal import Lesson, grade_chances, learn_head
from embryonode_plugins.gardner.training.overlap import dice
from embryonode_plugins.gardner.training.swag import Swag


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=5), st.floats(-20, 20), st.floats(0, 5))
def test_a_higher_score_never_makes_a_lower_grade_likelier(thresholds, score, rise):
    cuts = torch.tensor(sorted(thresholds))
    low, high = grade_chances(torch.tensor([score, score + rise]), cuts)
    assert (low >= -1e-6).all()
    assert low.sum() == pytest.approx(1, abs=1e-5)
    assert (high.cumsum(0) <= low.cumsum(0) + 1e-5).all()


def test_a_head_learns_an_order_even_where_labels_admit_two_grades(tmp_path):
    features = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32)
    grades = np.digitize(features[:, 0], [-0.5, 0.5])
    admitted = np.eye(3, dtype=bool)[grades[:300]]
    admitted[::2, 1] = True
    lesson = Lesson(features[:300], admitted, np.ones(300), penalty=0.1)
    head = learn_head(lesson, Run(tmp_path, steps=400), "Test")
    assert (head(torch.tensor(features[300:])).argmax(1).numpy() == grades[300:]).mean() > 0.75
    assert head.weights.std(dim=1).min() > 0


def test_swag_draws_have_the_mean_spread_and_correlation_of_the_late_iterates():
    torch.manual_seed(0)
    network = torch.nn.Linear(1, 1)
    swag = Swag(network, start=10, every=1, rank=60)
    late = 1000 + torch.randn(60, 1) * torch.tensor([1.0, -2.0])
    for weights in [*torch.zeros(10, 2), *late]:
        swag.load(weights)
        swag.step()
    draws = torch.stack([swag.draw() for _ in range(400)])
    assert torch.allclose(swag.mean, late.mean(0))
    assert torch.allclose(draws.std(0), late.std(0), rtol=0.15)
    assert torch.corrcoef(draws.T)[0, 1] == pytest.approx(-0.5, abs=0.12)


@given(st.integers(0, 120))
def test_dice_falls_as_two_squares_slide_apart(shift):
    square = np.float32([[0, 0], [99, 0], [99, 99], [0, 99]]) - 30
    assert dice(square + np.float32([shift, 0]), [square]) == pytest.approx(max(0, 1 - shift / 100))
    assert dice(square[:0], [square]) == 0
