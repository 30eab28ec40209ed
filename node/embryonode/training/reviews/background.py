"""Training as the console asks for it, in a process of its own."""

import time
from contextlib import closing

from embryonode.config import Config
from embryonode.store.folder import Store
from embryonode.store.learnt.candidates import Candidates
from embryonode.training.reviews.candidate import train_candidate, work_dir_of
from embryonode.training.reviews.judging import judge
from embryonode.training.run import Run
from embryonode.training.tasks import trainable


def train_and_judge(config: Config, number: int, task: str) -> None:
    with closing(Store(config.place)) as store:
        candidates, noted = Candidates(store.index), ("", 0.0)

        def progress(step: str, done: int, total: int) -> None:
            nonlocal noted
            if step != noted[0] or time.monotonic() > noted[1] + 2:
                candidates.note(number, f"{step}: {done} of {total}" if total else step)
                noted = step, time.monotonic()

        run = Run(work_dir_of(config), config.models_dir, progress=progress)
        train_candidate(number, task, trainable(task, config.plugins), config, store, run)
        judge(candidates.find(id=number)[0], config, store, progress)
