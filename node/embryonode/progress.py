"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a description, the amount done and the total (0 where it is not known)."""


def silent(description: str, done: int, total: int) -> None:
    """The `Progress` of a caller who is not watching."""
