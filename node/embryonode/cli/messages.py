"""What a command tells a person on standard error while it carries on with the rest."""

import sys
from collections import Counter

import typer

from embryonode.exports.text import printable

_SHOWN = 20


class Messages:
    def __init__(self) -> None:
        self._told: Counter[str] = Counter()

    def note(self, message: str) -> None:
        self._tell("Note", message)

    def problem(self, message: str) -> None:
        """Something was lost. The command goes on, and fails at its end."""
        self._tell("Error", message)

    def finish(self) -> None:
        if self._told["Note"] > _SHOWN:
            print(f"Note: {self._told['Note'] - _SHOWN} more notes are not shown.", file=sys.stderr)
        if self._told["Error"]:
            raise typer.Exit(1)

    def _tell(self, kind: str, message: str) -> None:
        self._told[kind] += 1
        if kind == "Error" or self._told[kind] <= _SHOWN:
            print(f"{kind}: {printable(message)}", file=sys.stderr)


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB"
