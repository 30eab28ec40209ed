"""`embryonode erase`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.commands.keeping.turns import in_turn
from embryonode.cli.options import ConfigFile, DryRun
from embryonode.cli.store import command_line, configured_store
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.store.keeping.erasure import Erasure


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
    from embryonode.learning.attempts import is_training
    from embryonode.store.keeping import erasure, leftovers

    if not (patient_id := patient_id.strip()):
        raise EmbryonodeError("--patient-id is empty.")
    with configured_store(config) as (settings, store):
        planned = erasure.plan(store, patient_id, issuer := issuer and issuer.strip())
        for line in _described(planned):
            print(line)
        if not planned:
            if not dry_run:
                with in_turn(store):
                    leftovers.clear(store)  # An earlier erasure may have been cut short.
            raise EmbryonodeError("The store holds nothing under that patient ID.")
        if dry_run:
            return
        if not yes:
            typer.confirm("Erase all this? It cannot be undone", abort=True)
        with in_turn(store):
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
