"""The built-in passages' embeddings, stored so that no command computes them as it starts.

`python -m embryonode.rationale.vectors` writes them again.
"""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from embryonode.models.downloads import SENTENCE_ENCODER, default_models_dir
from embryonode.rationale.corpus import Passage, load_passages
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.sdk import Floats

STORED = Path(__file__).with_name("passages.safetensors")


def key(passage: Passage) -> str:
    """A passage that was edited, or another encoder, finds nothing stored."""
    return sha256(f"{SENTENCE_ENCODER.sha256} {passage.searched}".encode()).hexdigest()[:16]


def embeddings(passages: Sequence[Passage], embed: Callable[[str], Floats]) -> Floats:
    stored = load_file(STORED)
    rows = [stored[key(each)] if key(each) in stored else embed(each.searched) for each in passages]
    return np.array(rows, np.float32)


if __name__ == "__main__":
    encoder = SentenceEncoder(default_models_dir())
    rows = {key(each): encoder(each.searched).astype(np.float16) for each in load_passages()}
    STORED.write_bytes(save(rows))
