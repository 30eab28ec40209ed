import pytest
import torch

from embryonode.errors import EmbryonodeError
from embryonode_plugins.gardner.training.baseline_networks import Baseline
from embryonode_plugins.gardner.training.baselines import rate_at
from embryonode_plugins.gardner.training.xception import Xception


def test_the_rate_warms_up_decays_and_then_holds_as_in_the_paper():
    rates = [rate_at(epoch) for epoch in (0, 4.999, 20, 29.999, 30, 59)]
    assert rates == pytest.approx([1e-6, 5e-4, 3.75e-4, 2.5e-4, 2.5e-4, 2.5e-4], rel=1e-3)


def test_xception_has_its_published_size_and_loads_imagenet_weights_from_a_file(tmp_path):
    published = Xception(1000)
    assert sum(parameter.numel() for parameter in published.parameters()) == 22_855_952
    torch.save(published.state_dict(), path := tmp_path / "xception.pth")
    network = Baseline("xception", str(path), 4)
    assert torch.equal(network.body.conv4.pointwise.weight, published.conv4.pointwise.weight)
    assert network(torch.rand(2, 3, 71, 71)).shape == (2, 4)


def test_xception_says_where_its_weights_are_and_refuses_another_file(tmp_path):
    with pytest.raises(EmbryonodeError, match=r"Download https://\S+\.pth"):
        Baseline("xception", None, 4)
    (other := tmp_path / "other.pth").write_text("no weights")
    with pytest.raises(EmbryonodeError, match="does not hold Xception's weights"):
        Baseline("xception", str(other), 4)
