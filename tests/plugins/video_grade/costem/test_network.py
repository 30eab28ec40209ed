import pytest
import torch

from embryonode_plugins.video_grade.costem.network import CoSTeM
from embryonode_plugins.video_grade.costem.settings import Settings


@pytest.fixture
def tokens():
    torch.manual_seed(0)
    return torch.randn(20, 4, 5, 12)


SLOTS = torch.tensor([[*range(20), *[-1] * 44]])


def test_every_parameter_learns(tokens):
    network = CoSTeM(tokens, Settings())
    network.loss(tokens, SLOTS, torch.tensor([1])).backward()
    assert [name for name, p in network.named_parameters() if not p.grad.any()] == []


def test_attention_is_shared_among_the_frames_that_are_present(tokens):
    shares = CoSTeM(tokens, Settings()).eval()(tokens, SLOTS)[0, 3:]
    assert shares[:20].sum().item() == pytest.approx(1)
    assert not shares[20:].any()


@pytest.mark.parametrize(("branch", "kinetic"), [("morphological", False), ("morphokinetic", True)])
def test_one_branch_sees_patches_and_the_other_class_tokens_and_time(tokens, branch, kinetic):
    network = CoSTeM(tokens, Settings(branches=(branch,))).eval()

    def moves(changed, slots=SLOTS):
        before, after = network(tokens, SLOTS)[0, :3], network(changed, slots)[0, :3]
        return not torch.allclose(before, after, atol=1e-5)

    is_class_token = (torch.arange(5) == 0)[:, None]
    assert moves(tokens, SLOTS.roll(30)) == kinetic
    assert moves(torch.where(is_class_token, -tokens, tokens)) == kinetic
    assert moves(torch.where(is_class_token, tokens, -tokens)) != kinetic


def test_the_diversity_loss_sums_absolute_cosines_over_all_pairs(tokens):
    selection = CoSTeM(tokens, Settings()).recording.selection
    selection.experts.data = 3 * torch.eye(8, 64)
    assert selection.diversity_loss().item() == pytest.approx(8)
    selection.experts.data[1] = -selection.experts.data[0]
    assert selection.diversity_loss().item() == pytest.approx(10)
