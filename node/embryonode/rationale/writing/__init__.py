"""Has a language model reword the composed statements, and verifies each sentence it writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from embryonode.domain.wording import printable
from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import sha256_of
from embryonode.models.install import require_llm_extra
from embryonode.rationale.settings import RationaleSettings
from embryonode.rationale.writing.llama import NOTHING, Llama, Request
from embryonode.rationale.writing.rewriter import LOADING_SECONDS, Rewriter
from embryonode.worker import Worker, WorkerError


@contextmanager
def open_writer(settings: RationaleSettings, models_dir: Path) -> Iterator[Rewriter | None]:
    """The configured model, loaded and ready. None where there is none."""
    if settings.model is None:
        yield None
        return
    path = models_dir / settings.model
    if not path.is_file():
        raise EmbryonodeError(
            f"rationale.model names {path}, which is not a file. Run `embryonode models pull "
            "--language-model recommended`, which prints the setting to use."
        )
    require_llm_extra()
    worker: Worker[Request, str | None] = Worker(
        partial(Llama, path, settings.threads),
        LOADING_SECONDS,
        job="language model",
        setting="rationale.budget_seconds",
    )
    try:
        identity = f"{printable(path.stem)} (SHA-256 {sha256_of(path)})"
        try:
            worker.ask(NOTHING)
        except WorkerError as error:
            raise EmbryonodeError(
                f"rationale.model names {path}, which llama.cpp could not run. It must be a whole "
                f"GGUF file of a chat model. {error}"
            ) from error
        yield Rewriter(worker.ask, identity, settings.budget_seconds)
    finally:
        worker.stop()
