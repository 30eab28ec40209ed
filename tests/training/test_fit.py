import pytest
import torch

from embryonode.progress import silent
from embryonode.training import fit as fitting
from embryonode.training.images.augmentation import move, relight
from embryonode.training.images.preparation import prepare


def stop_at(count):
    def progress(description, done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


def trained(checkpoint, progress=silent, seed=0):
    torch.manual_seed(0)
    network = torch.nn.Conv2d(1, 1, 3, padding=1)

    def loss(rng):
        images = relight(move(fitting.on_device(rng.normal(size=(2, 1, 16, 16))), 0.1, 0.1))
        return (network(images) - images).square().mean()

    fitting.fit(network, loss, fitting.Schedule(12, 0.05, seed), checkpoint, "Test", progress)
    return network.weight


def test_an_interrupted_run_ends_exactly_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken", stop_at(5))
    steps = []
    resumed = trained(tmp_path / "broken", lambda _, done, total: steps.append(done))
    assert steps == list(range(6, 13))
    assert torch.equal(resumed, trained(tmp_path / "whole"))
    assert not torch.equal(resumed, trained(tmp_path / "other", seed=1))


def test_preparation_goes_on_from_its_last_chunk(tmp_path):
    made = []

    def make(item):
        made.append(item)
        return [item], item

    with pytest.raises(KeyboardInterrupt):
        prepare(tmp_path / "x", range(250), make, (1,), "Test", stop_at(100))
    made.clear()
    prepared = prepare(tmp_path / "x", range(250), make, (1,), "Test", silent)
    assert made == list(range(100, 250))
    assert prepared.arrays[:, 0].tolist() == prepared.notes == list(range(250))
