import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import BACKBONE_WEIGHTS, SENTENCE_TOKENIZER, fetch, is_intact
from embryonode.models.install import BACKBONE_LAYERS, pull, require_installed, segment_path
from embryonode.models.runtime import Network
from tests.requirements import library


def test_the_exported_backbone_is_the_published_dinov2(models_dir):
    transformers = library("transformers", extra="architectures")
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    weights = load_file(models_dir / BACKBONE_WEIGHTS.filename)
    published = transformers.Dinov2Model.from_pretrained(None, config=config, state_dict=weights)
    image = torch.randn(1, 1, 224, 224, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = published(image.expand(-1, 3, -1, -1)).last_hidden_state[0].numpy()
    tokens = image[0].numpy()
    for layer in BACKBONE_LAYERS:
        tokens = Network(segment_path(models_dir, layer))(tokens)
    np.testing.assert_allclose(tokens, expected, atol=0.01)


def test_a_file_with_another_hash_is_not_installed(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / SENTENCE_TOKENIZER.filename).write_text("{}")
    with pytest.raises(EmbryonodeError, match="not the pinned"):
        fetch(SENTENCE_TOKENIZER, tmp_path, source=source)
    assert list(tmp_path.iterdir()) == [source]


def test_a_damaged_file_is_replaced_from_a_folder(models_dir, tmp_path):
    with pytest.raises(EmbryonodeError, match="models pull"):
        require_installed(tmp_path)
    for path in models_dir.iterdir():
        if path.name != SENTENCE_TOKENIZER.filename:
            (tmp_path / path.name).symlink_to(path)
    (tmp_path / SENTENCE_TOKENIZER.filename).write_text("damaged")
    pull(tmp_path, source=models_dir, verify=True)
    assert is_intact(SENTENCE_TOKENIZER, tmp_path)
