"""The composer in a process of its own, so that a command loads ChromaDB and torch side by side."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.rationale.corpus import Passage
from embryonode.rationale.statements import Statement, Writer, worded
from embryonode.worker import Worker

_SECONDS = 600
"""Long, since the first request may wait for its start on a busy machine."""
_Request = tuple[Analysis, Specimen]


class ComposerWorker(Worker[_Request, list[Statement]]):
    def __init__(self, models_dir: Path, guidelines_dir: Path, passages: Sequence[Passage]) -> None:
        make = partial(_composing, models_dir, guidelines_dir, passages)
        super().__init__(make, _SECONDS, job="rationale")

    def compose(self, analysis: Analysis, specimen: Specimen, writer: Writer | None) -> Rationale:
        return worded(self.ask((analysis, specimen)), analysis, writer)


def _composing(
    models_dir: Path, guidelines_dir: Path, passages: Sequence[Passage]
) -> Callable[[_Request], list[Statement]]:
    from embryonode.rationale.composer import Composer

    composer = Composer(models_dir, guidelines_dir=guidelines_dir, passages=passages)
    return lambda request: composer.statements(*request)
