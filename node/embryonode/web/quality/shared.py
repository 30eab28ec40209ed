"""What the Quality pages' requests share, and the work that goes on between them."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import structlog
from fastapi import Depends, FastAPI, Request

from embryonode import logs
from embryonode.learning.figures import Figures, figures, months_until
from embryonode.learning.tallying import Tallying
from embryonode.learning.trainer import Trainer
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.learnt.tallies import Tallies
from embryonode.web.viewing.reading import shared_by

log = structlog.get_logger()
_WHILE_WAITING, _BATCH, _EVERY_SECONDS = 5, 100, 5


class Learning:
    def __init__(self, app: FastAPI) -> None:
        viewing = shared_by(app)
        self.console = console = viewing.console
        self.candidates = Candidates(console.store.index)
        self.trainer = Trainer(console.config, self.candidates)
        self.tallying = Tallying(console.store, viewing.desk, console.config.time_zone)

    def figures(self, until: str | None) -> Figures:
        tallies = Tallies(self.console.store.index)
        uncounted = 0 if self.tallying.catch_up(_WHILE_WAITING) else tallies.count_stale()
        months = months_until(until or self.this_month)
        return figures(tallies.between(months[0], months[-1]), months, uncounted)

    @property
    def this_month(self) -> str:
        return f"{self.console.clock().astimezone(self.console.config.time_zone):%Y-%m}"

    def keep_counting(self, stopping: threading.Event) -> None:
        while not stopping.wait(_EVERY_SECONDS):
            try:
                while not (self.tallying.catch_up(_BATCH) or stopping.wait(0.05)):
                    continue
            except Exception as error:  # The page tries too, and is where a person sees it fail.
                log.error("quality figures not updated", error=logs.origin(error))


def learning_of(app: FastAPI) -> Learning:
    """Only the event loop calls this, so it needs no lock."""
    if not hasattr(app.state, "learning"):
        app.state.learning = Learning(app)
    learning: Learning = app.state.learning
    return learning


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    learning, stopping = learning_of(app), threading.Event()
    thread = threading.Thread(target=learning.keep_counting, args=[stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        learning.trainer.stop()
        thread.join()


async def _learning(request: Request) -> Learning:
    return learning_of(request.app)


TheLearning = Annotated[Learning, Depends(_learning)]
