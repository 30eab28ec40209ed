"""`embryonode models promote` and `rollback`. A running node follows from its next analysis."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, configured_store
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.learning.contest import Contest
    from embryonode.store.learnt.candidates import Candidate, Candidates

TaskName = Annotated[str, typer.Argument(metavar="TASK", help="Such as quality or gardner.")]


def promote(
    task: TaskName,
    *,
    candidate: Annotated[
        int | None,
        typer.Option(min=1, max=2**62, metavar="NUMBER", help="By default, the task's newest."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only compare.")] = False,
    config: ConfigFile = None,
) -> None:
    """Compare a candidate with the live model on held-out patients, and use it if it is better."""
    from embryonode.cli.bars import progress_bars
    from embryonode.store.learnt.candidates import Candidates

    with configured_store(config) as (settings, store):
        candidates = Candidates(store.index)
        chosen = _chosen(candidates, task, candidate)
        with progress_bars() as progress:
            progress("Loading the models", 0, 0)
            from embryonode.training.reviews.judging import judge

            contest = judge(chosen, settings, store, progress)
        _show(contest, chosen)
        if contest.objections:
            raise EmbryonodeError(f"{chosen.name} is refused. {' '.join(contest.objections)}")
        if dry_run:
            print(f"It would be promoted: {contest.score}. Nothing was changed.")
            return
        candidates.promote(chosen, contest.against, command_line(), contest.score)
    print(f"{chosen.name} is live from the next analysis: {contest.score}.")
    print(f"`embryonode models rollback {task}` undoes this.")


def rollback(task: TaskName, config: ConfigFile = None) -> None:
    """Undo a task's last promotion. Results that were issued stay as they are."""
    from embryonode.store.learnt.candidates import Candidates

    with configured_store(config) as (settings, store):
        candidates = Candidates(store.index)
        undone = candidates.roll_back(task, command_line())
        live = candidates.promoted().get(task)
    now = live.name if live else settings.models.get(task, "the plugin's own model")
    print(f"{undone.name} is rolled back. The next analysis uses {now}.")
    if live and live.warning:
        print(f"Warning: {live.warning}", file=sys.stderr)


def _chosen(candidates: "Candidates", task: str, number: int | None) -> "Candidate":
    found = candidates.find(task=task, state="ready", **({"id": number} if number else {}))
    if not found:
        raise EmbryonodeError(
            f"There is no trained {task} candidate{f' {number}' if number else ''}. "
            f"`embryonode train {task} --from-reviews` makes one."
        )
    if candidates.live().get(task) == found[0].id:
        raise EmbryonodeError(f"{found[0].name} is live already.")
    if found[0].warning:
        raise EmbryonodeError(found[0].warning)
    return found[0]


def _show(contest: "Contest", candidate: "Candidate") -> None:
    from rich.console import Console
    from rich.table import Table

    live = f"Live (candidate {contest.against})" if contest.against else "Live"
    for each in contest.rounds:
        table = Table(each.code, live, f"Candidate {candidate.id}")
        for row in each.rows:
            table.add_row(*row)
        print(
            f"Held-out images with a signed {each.code}: {each.cases}. Patients: {each.patients}."
        )
        Console(markup=False, highlight=False).print(table)
