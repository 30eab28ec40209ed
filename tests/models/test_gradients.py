import numpy as np
import pytest
import torch
from torch import nn

from embryonode.models.downloads import BACKBONE_WEIGHTS
from embryonode.models.export import export
from embryonode.models.gradients import Attribution, Replay
from embryonode.models.runtime import Network
from embryonode.training.architectures import DEFAULT, _Merge, _TokenHead, build
from embryonode_plugins.gardner.scale import BUNDLE

TOKENS = np.random.default_rng(0).normal(size=(257, 384)).astype(np.float32)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    torch.manual_seed(0)
    network = nn.Sequential(_Merge(), nn.LayerNorm(384), nn.GELU(), _TokenHead(3))
    path = tmp_path_factory.mktemp("head") / "model.onnx"
    export(network, torch.tensor(TOKENS[None]), path)
    return network, path


def test_the_gradient_is_that_of_the_network_which_was_exported(head):
    network, path = head
    given, towards = torch.tensor(TOKENS, requires_grad=True), np.float32([1, 0, -1])
    network(given[None])[0].backward(torch.tensor(towards))
    found = Replay.of(path, TOKENS, Network(path)(TOKENS)).gradient(TOKENS, towards)
    assert found == pytest.approx(given.grad.numpy(), abs=1e-6)


def test_the_gradient_of_the_gardner_network_predicts_a_small_step():
    network, tokens = Network(path := BUNDLE / "model.onnx"), np.stack([TOKENS] * 3)
    towards = np.zeros_like(network(tokens))
    towards[6] = 1
    slopes = Replay.of(path, tokens, network(tokens)).gradient(tokens, towards)
    step = np.float32(0.05) * slopes / np.linalg.norm(slopes)
    rise = (network(tokens + step) - network(tokens - step))[6] / 2
    assert rise == pytest.approx((slopes * step).sum(), rel=0.05)


def test_the_patch_that_carries_a_class_is_found_with_its_sign(head):
    network, path = head
    weights, tokens = network[-1].linear.weight.detach().numpy()[:, 384:], TOKENS / 10 + TOKENS[0]
    tokens[1 + 3 * 16 + 11] += np.sign(weights[0] - weights[1]) * 3
    attribution = Attribution(path, Network(path))
    grid = attribution.of_patches(tokens, np.float32([1, -1, 0]))
    assert np.unravel_index(grid.argmax(), grid.shape) == (3, 11)
    assert attribution.of_patches(tokens, np.float32([-1, 1, 0])) == pytest.approx(-grid)


def test_the_architecture_that_a_clinic_trains_by_default_gives_a_map(tmp_path, models_dir):
    network = build(DEFAULT, 3, models_dir / BACKBONE_WEIGHTS.filename).eval()
    served, path = nn.Sequential(network.merge, network.branch), tmp_path / "model.onnx"
    export(served, torch.tensor(TOKENS[None]), path, compact=True)
    grid = Attribution(path, Network(path)).of_patches(TOKENS, np.float32([1, -1, 0]))
    assert grid.shape == (16, 16)
    assert grid.std() > 0


def test_a_network_that_is_not_replayed_exactly_gives_no_map(head):
    _, path = head
    differently = Attribution(path, lambda tokens: Network(path)(tokens) * 1.1)
    assert differently.of_patches(TOKENS, np.float32([1, 0, 0])) is None


def test_a_network_with_an_unknown_operator_gives_no_map(tmp_path):
    network, path = nn.Sequential(nn.Softplus(), _TokenHead(2)), tmp_path / "model.onnx"
    export(network, torch.tensor(TOKENS[None]), path)
    assert Attribution(path, Network(path)).of_patches(TOKENS, np.float32([1, 0])) is None


def test_a_network_that_takes_the_image_gives_no_map(head):
    _, path = head
    image = np.zeros((1, 224, 224), np.float32)
    assert Attribution(path, Network(path)).of_patches(image, np.float32([1, 0, 0])) is None
