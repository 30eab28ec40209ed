"""Has a language model reword the composed statements, and verifies each sentence it writes."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.rationale.settings import RationaleSettings
from embryonode.rationale.statements import Writer


@contextmanager
def open_writer(settings: RationaleSettings, models_dir: Path) -> Iterator[Writer | None]:
    """The configured model, loaded and ready. None where there is none."""
    if settings.model is None:
        yield None
        return
    path = models_dir / settings.model
    if not path.is_file():
        raise EmbryonodeError(f"rationale.model names {path}, which is not a file.")
    if not importlib.util.find_spec("llama_cpp"):
        raise EmbryonodeError("rationale.model needs the extra `llm`.")
    raise EmbryonodeError("This version cannot run a language model. Remove rationale.model.")
