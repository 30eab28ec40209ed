"""The language model itself. Only its worker process imports llama.cpp."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embryonode.rationale.writing import prompt

CONTEXT_TOKENS = 2048
SEED = 0


@dataclass(frozen=True)
class Request:
    sentence: str
    seconds: float


NOTHING = Request("", 0)
"""Answered as soon as the model has loaded."""


class Llama:
    def __init__(self, path: Path, threads: int) -> None:
        from llama_cpp import llama, llama_grammar

        self._grammar = llama_grammar.LlamaGrammar.from_string
        self._model = llama.Llama(
            str(path),
            n_ctx=CONTEXT_TOKENS,
            n_threads=threads,
            n_threads_batch=threads,
            seed=SEED,
            verbose=False,
        )
        # The examples open every prompt. llama.cpp keeps them, so that no report waits for them.
        self._model.create_chat_completion(prompt.messages(""), max_tokens=1)

    def __call__(self, request: Request) -> str | None:
        """What the model wrote, or None if its time ran out."""
        if request == NOTHING:
            return None
        deadline = time.monotonic() + request.seconds
        chunks: Any = self._model.create_chat_completion(
            prompt.messages(request.sentence),
            grammar=self._grammar(prompt.grammar(request.sentence), verbose=False),
            max_tokens=len(self._model.tokenize(request.sentence.encode())) + prompt.SPARE_TOKENS,
            temperature=0,
            seed=SEED,
            stream=True,
        )
        written = ""
        for chunk in chunks:
            if time.monotonic() > deadline:
                return None
            written += chunk["choices"][0]["delta"].get("content") or ""
        return written
