"""What the Quality pages' requests share, and the work that goes on between them."""

import time
from typing import Annotated

from fastapi import Depends, Request

from embryonode.learning.figures import Figures, figures, months_until
from embryonode.learning.tallying import Tallying
from embryonode.learning.trainer import Trainer
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.learnt.tallies import Tallies
from embryonode.web.viewing.reading import Shared

_WHILE_WAITING, _BATCH = 5, 100
"""Embryos that are counted before a page is shown, and at a time in the background."""
_REST_SECONDS = 0.05


class Learning:
    def __init__(self, shared: Shared) -> None:
        self.console = console = shared.console
        self.candidates = Candidates(console.store.index)
        self.trainer = Trainer(console.config, self.candidates)
        self.tallying = Tallying(console.store, shared.desk, console.config.time_zone)

    def figures(self, until: str | None) -> Figures:
        tallies = Tallies(self.console.store.index)
        uncounted = 0 if self.tallying.catch_up(_WHILE_WAITING) else tallies.count_stale()
        months = months_until(until or self.this_month)
        return figures(tallies.between(months[0], months[-1]), months, uncounted)

    @property
    def this_month(self) -> str:
        return f"{self.console.clock().astimezone(self.console.config.time_zone):%Y-%m}"

    def catch_up(self) -> None:
        while not self.tallying.catch_up(_BATCH):
            time.sleep(_REST_SECONDS)  # So that intake gets its turn to write.


async def _learning(request: Request) -> Learning:
    learning: Learning = request.app.state.learning
    return learning


TheLearning = Annotated[Learning, Depends(_learning)]
