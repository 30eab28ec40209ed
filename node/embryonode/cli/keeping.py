"""`backup`, `restore`, `prune` and `erase`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.status import ConfigFile, existing_store
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.store.folder import Store
    from embryonode.store.keeping.erasure import Erasure

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The backup's own folder.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would go, and remove nothing.")]


def backup(folder: Folder, config: ConfigFile = None) -> None:
    """Copy the store, even while its node runs. A second time, only what is new is copied."""
    from embryonode.cli.bars import progress_bars
    from embryonode.cli.users import command_line
    from embryonode.store.keeping.backup import back_up

    with _opened(config) as (_, store), _turn(store), progress_bars() as progress:
        done = back_up(store, folder, command_line(), progress)
    size = _size(sum(each.size_bytes for each in done.listed))
    print(f"Backed up to {folder}: files {len(done.listed)} ({size}), newly copied {done.copied}.")
    if done.missing:
        paths = "".join(f"\n  {each}" for each in done.missing[:20])
        raise EmbryonodeError(
            f"The data folder has lost or damaged files: {len(done.missing)}. The backup holds "
            f"all the rest, and any copy of these that it had before.{paths}"
        )


def restore(
    folder: Folder,
    config: ConfigFile = None,
    check: Annotated[
        bool, typer.Option("--check", help="Verify every file of the backup, and restore nothing.")
    ] = False,
) -> None:
    """Make a new store from a backup, in the configuration's data_dir and database."""
    from embryonode.cli.bars import progress_bars
    from embryonode.cli.users import command_line
    from embryonode.config import load_config
    from embryonode.store.keeping import restore as restoring

    settings = load_config(config)
    with progress_bars() as progress:
        if check:
            manifest = restoring.check(folder, progress)
        else:
            manifest = restoring.restore(folder, settings.place, command_line(), progress)
    made = f"{manifest.made_at.astimezone(settings.time_zone):%Y-%m-%d %H:%M}"
    content = f"the backup of {made}, files {manifest.files} ({_size(manifest.size_bytes)})"
    if check:
        print(f"Whole: {content}.")
        return
    print(f"Restored to {settings.data_dir}: {content}.")
    print(
        f"If the node ran after {made}, send again the images that came since, and repeat each "
        "signature, correction, erasure and change of account. Never run the old store again."
    )


def prune(config: ConfigFile = None, dry_run: DryRun = False) -> None:
    """Apply retention now. A running node does so by itself."""
    from embryonode.cli.users import command_line
    from embryonode.pipeline.keeping import policy_of
    from embryonode.store.keeping import retention

    with _opened(config) as (settings, store), _turn(store):
        by, policy = command_line(), policy_of(settings)
        pruned = retention.prune(store, policy, by, dry_run=dry_run)
        retention.drop_orphans(store, policy, by.at, pruned, dry_run=dry_run)
    print(
        f"{'Would remove' if dry_run else 'Removed'} {_size(pruned.size_bytes)}: images "
        f"{pruned.images} (of embryos {pruned.embryos}), quarantined objects {pruned.quarantined}, "
        f"stray files {pruned.orphans}."
    )
    if pruned.unfinished:
        print(f"Embryos that are old enough, but whose work is not done: {pruned.unfinished}.")
    if policy.images_days is None:
        print("Images are kept for ever, since `storage.keep_images_days` is not set.")


def erase(
    patient_id: Annotated[str, typer.Option(metavar="ID", help="As the images give it.")],
    issuer: Annotated[
        str | None, typer.Option(help="The ID's issuer, if several have one like it. '' is none.")
    ] = None,
    config: ConfigFile = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Remove a patient from the data folder and the index, for good."""
    from embryonode.cli.users import command_line
    from embryonode.learning.attempts import is_training
    from embryonode.store.keeping import erasure, leftovers

    if not (patient_id := patient_id.strip()):
        raise EmbryonodeError("--patient-id is empty.")
    with _opened(config) as (settings, store):
        planned = erasure.plan(store, patient_id, issuer := issuer and issuer.strip())
        for line in _described(planned):
            print(line)
        if not planned:
            if not dry_run:
                with _turn(store):
                    leftovers.clear(store)  # An earlier erasure may have been cut short.
            raise EmbryonodeError("The store holds nothing under that patient ID.")
        if dry_run:
            return
        if not yes:
            typer.confirm("Erase all this? It cannot be undone", abort=True)
        with _turn(store):
            if is_training(settings.data_dir):
                raise EmbryonodeError(
                    "A training is running, and has copies of images. Erase when it has ended."
                )
            # More may have come while the question was open.
            issuer = planned.traces.key[0] if planned.traces.owners else issuer
            planned = erasure.plan(store, patient_id, issuer)
            done = erasure.erase(store, planned, command_line())
    print("Erased. Out of this command's reach are:")
    for line in _out_of_reach(done, settings):
        print(f"  {line}")


@contextmanager
def _opened(config: Path | None) -> Iterator[tuple["Config", "Store"]]:
    from embryonode import logs
    from embryonode.config import load_config

    logs.configure()
    settings = load_config(config)
    with existing_store(settings.place) as store:
        yield settings, store


@contextmanager
def _turn(store: "Store") -> Iterator[None]:
    from filelock import Timeout

    from embryonode.store.keeping.turn import turn

    lock = turn(store.place.data_dir)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        print("Waiting for a backup, an erasure or retention to end.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


def _described(planned: "Erasure") -> Iterator[str]:
    from embryonode.domain.wording import printable

    traces = planned.traces
    for patient in sorted({each for each, _ in traces.owners}, key=str):
        born = f", born {patient.birth_date}" if patient.birth_date else ""
        yield f"Patient     {printable(f'{_named(*patient.key)} {patient.name}')}{born}"
    if planned:
        objects = len(traces.objects) + len(planned.quarantined) + len(planned.strays)
        yield f"Embryos     {_numbers(traces.embryos) or 'none'}"
        yield f"Objects     {objects}, of which quarantined {len(planned.quarantined)}"
        yield f"Reports     {len(traces.reports)} with summaries, and their pictures and reviews"
    if traces.undelivered:
        yield f"Deliveries  {traces.undelivered} have not been made, and never will be"
    if traces.others:
        yield f"Staying     embryos {_numbers(traces.others)}, without this patient's name and ID"
    for key in sorted(traces.lookalikes):
        yield f"Left alone  {printable(_named(*key))}, which counts as another patient"


def _out_of_reach(done: "Erasure", settings: "Config") -> Iterator[str]:
    if done.traces.reached:
        yield f"the reports that went to {', '.join(sorted(done.traces.reached))}"
    yield "the images at their sender or in a watched folder. If they come again, they are stored"
    yield "backups. Back up again to each folder, and destroy older copies"
    yield "what people have downloaded, and names that they typed under another patient's embryo"
    if done.traces.candidates:
        yield f"what model candidates {_numbers(done.traces.candidates)} learnt. Train them again"
    if settings.place.database_url:
        yield "PostgreSQL's own files, write-ahead log, replicas and dumps"


def _named(issuer: str, patient_id: str) -> str:
    return f"{patient_id} ({f'issuer {issuer}' if issuer else 'no issuer'})"


def _numbers(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(numbers)))


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB"
