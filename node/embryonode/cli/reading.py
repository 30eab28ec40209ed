"""The input of `analyze` and `convert`, with a progress bar and messages."""

from collections.abc import Sequence
from pathlib import Path

from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.exports.reading import Context, SourceEmbryo, read_embryos
from embryonode.exports.unpacking import Unpacker


def read_input(
    paths: Sequence[Path],
    context: Context,
    unpacker: Unpacker | None,
    messages: Messages,
    *,
    each: bool,
) -> list[SourceEmbryo]:
    with progress_bars() as progress:
        return read_embryos(
            paths,
            context,
            each=each,
            unpacker=unpacker,
            problem=messages.problem,
            note=messages.note,
            progress=progress,
        )
