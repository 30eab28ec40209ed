import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from embryonode.sdk.training import Run, write_bundle
from embryonode_plugins.quality.training import cnn_lstm
from embryonode_plugins.quality.training.head import Rings
from embryonode_plugins.quality.training.material import Images
from embryonode_plugins.quality.training.recipe import candidates


def test_the_preset_has_the_papers_layers_and_size(tmp_path):
    [preset] = candidates(Run(tmp_path, preset="paper"))
    network = cnn_lstm.Network(preset.side)
    kinds = [type(layer) for layer in network.modules()]
    widths = [layer.out_channels for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    assert (widths.count(32), widths.count(64), kinds.count(nn.BatchNorm2d)) == (5, 8, 13)
    assert (kinds.count(nn.MaxPool2d), kinds.count(nn.AvgPool2d)) == (6, 2)
    assert 15e6 < sum(each.numel() for each in network.parameters()) < 20e6
    with torch.no_grad():
        assert network.eval()(torch.zeros(1, 1, 224, 224)).shape == (1, 2)


def test_the_papers_rate_drops_every_five_epochs():
    rates = [cnn_lstm.stepped_rate(epoch * 37, steps=25 * 37) for epoch in (0, 4, 5, 9, 10)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4, 1e-5])


def test_every_copy_is_reflected_and_half_are_turned_a_little():
    torch.manual_seed(0)
    crops = torch.zeros(200, 1, 65, 65)
    crops[:, :, 11:14, 51:54] = 1
    copies = cnn_lstm.turn_and_reflect(crops)[:, 0].numpy()
    down, across = (np.einsum("nij,ij->n", copies, axis) for axis in np.indices((65, 65)) - 32)
    assert (down * across > 0).all()
    turns = np.abs(np.degrees(np.arctan(down / across)) - 45)
    assert 9 < turns.max() < 10.2
    assert 0.4 < (turns < 0.01).mean() < 0.6


def test_the_cnn_lstm_learns_and_serves_as_it_scored(tmp_path):
    good, run = np.arange(24) % 2 == 0, Run(tmp_path)
    crops = np.random.default_rng(0).normal(0, 1, (24, 1, 224, 224))
    crops[good, :, 60:160, 60:160] += 1
    images, rows = Images(crops.astype(np.float16), good, np.ones(24)), np.arange(24)
    candidate = cnn_lstm.CnnLstm(side=16, steps=40, batch_size=8)
    network = candidate.learn(images, rows[:16], run)
    scores = candidate.log_odds(network, images, rows[16:], run)
    assert ((scores > 0) == good[16:]).all()
    inputs = candidate.served_inputs(images, rows[16:], run)
    bundle, _ = write_bundle(tmp_path / "m", network, inputs, [], name="quality", architecture="")
    served = [np.diff(bundle.network(each))[0] for each in inputs.numpy()]
    assert served == pytest.approx(scores, rel=0.1)


@settings(max_examples=10)
@given(seed=st.integers(0, 99), turns=st.integers(1, 3))
def test_rings_ignore_turns_of_the_grid_and_the_well_but_not_the_cavity(seed, turns):
    def pooled(grid):
        return Rings()(torch.cat([torch.zeros(1, 1, 384), grid.flatten(1, 2)], dim=1))

    grid = torch.randn(1, 16, 16, 384, generator=torch.Generator().manual_seed(seed))
    turned = grid.rot90(turns, (1, 2)).clone()
    turned[:, :3, :3] = 9
    assert torch.allclose(pooled(grid), pooled(turned), atol=1e-5)
    turned[:, 8, 8] *= -1
    assert not torch.allclose(pooled(grid), pooled(turned), atol=1e-3)
