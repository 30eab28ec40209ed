"""Sentence embeddings from all-MiniLM-L6-v2."""

from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import SENTENCE_ENCODER, SENTENCE_TOKENIZER
from embryonode.sdk import Floats

DIMENSIONS = 384


class SentenceEncoder:
    def __init__(self, models_dir: Path) -> None:
        network = models_dir / SENTENCE_ENCODER.filename
        vocabulary = models_dir / SENTENCE_TOKENIZER.filename
        for path in (network, vocabulary):
            if not path.is_file():
                raise EmbryonodeError(f"{path} is missing. Run `embryonode models pull`.")
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # For a few short sentences, optimising the graph takes longer than it saves.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> Floats:
        """The mean of the token vectors, at unit length, as the model was trained."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
