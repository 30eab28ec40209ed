"""Progress bars, on standard error so that standard output stays data."""

from collections.abc import Iterator
from contextlib import contextmanager

from embryonode.progress import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a `Progress` that draws one bar for the work in hand, at a terminal only."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bars:
        current: dict[str, rich.TaskID] = {}

        def show(description: str, done: int, total: int) -> None:
            if description not in current:
                if current:
                    bars.remove_task(current.popitem()[1])
                current[description] = bars.add_task(description, total=total or None)
            bars.update(current[description], completed=done, total=total or None)

        yield show
