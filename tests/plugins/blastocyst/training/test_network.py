import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode_plugins.blastocyst.days import DAYS, check_hours, day_of, pack
from embryonode_plugins.blastocyst.training.network import DailyNetwork
from embryonode_plugins.blastocyst.training.settings import DEFAULT

DESCRIPTORS = np.random.default_rng(0).normal(size=(7, 12)).astype(np.float32)
PRESENT = st.lists(st.booleans(), min_size=7, max_size=7).filter(any).map(np.array)


def days(present):
    hours = np.where(present, [check_hours(day) for day in DAYS], np.nan)
    return torch.from_numpy(pack(DESCRIPTORS, hours))[None]


@settings(max_examples=20)
@given(PRESENT, st.booleans())
def test_only_the_days_that_are_present_bear_on_the_answer(present, attends):
    torch.manual_seed(0)
    network, given = DailyNetwork(DESCRIPTORS, DEFAULT, attends=attends).eval(), days(present)
    [gradient] = torch.autograd.grad(network(given.requires_grad_())[0, 0], given)
    assert (gradient[0, :, 1:].abs().sum(dim=1) > 0).tolist() == present.tolist()


@settings(max_examples=20)
@given(PRESENT)
def test_attention_is_shared_among_the_days_that_are_present(present):
    attention = DailyNetwork(DESCRIPTORS, DEFAULT).eval()(days(present))[0, 1:].detach().numpy()
    assert attention.sum() == pytest.approx(1, abs=1e-5)
    assert (attention > 0).tolist() == present.tolist()


@given(st.floats(8, 175))
def test_an_image_belongs_to_the_day_whose_check_is_nearest(hours):
    assert abs(check_hours(day_of(hours)) - hours) <= 12
