"""One training at a time in a data folder, whether the console or a command starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from embryonode.errors import EmbryonodeError
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.people.audit import Actor

INTERRUPTED = "It was stopped before it had finished."


class BusyError(EmbryonodeError):
    pass


@contextmanager
def attempt(data_dir: Path, candidates: Candidates, task: str, by: Actor) -> Iterator[int]:
    """Give the new candidate's number. Unless it is finished within, it is recorded as failed."""
    try:
        held = _lock(data_dir).acquire(timeout=0.5)  # Long enough to outlast `is_training`.
    except Timeout:
        raise BusyError("Another model is being trained. Wait until it has finished.") from None
    with held:
        candidates.fail_unfinished(INTERRUPTED)
        number, reason = candidates.begin(task, by), INTERRUPTED
        try:
            yield number
            reason = ""
        except (EmbryonodeError, OSError) as error:
            reason = str(error)
            raise
        finally:
            candidates.note(number, reason)
            candidates.fail_unfinished(reason or INTERRUPTED)


def is_training(data_dir: Path) -> bool:
    """A process that is killed leaves its row behind, but not its lock."""
    try:
        with _lock(data_dir).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _lock(data_dir: Path) -> FileLock:
    return FileLock(data_dir / "training.lock", mode=0o600, thread_local=False)
