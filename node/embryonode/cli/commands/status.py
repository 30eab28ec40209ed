"""`embryonode status`. It works whether or not the node is running."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from embryonode.cli.options import ConfigFile
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.store.running.overview import Overview
    from embryonode.store.running.problems import DeliveryProblem, SupplementProblem


def status(
    config: ConfigFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what is stored, and what is stuck and why."""
    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.store.running.overview import overview

    logs.configure()
    settings = load_config(config)
    found = overview(settings.place, settings.storage.min_free_megabytes)
    if as_json:
        print(found.model_dump_json())
        return
    for line in (*_summary(found), *_waiting(found), *_problems(found, settings.time_zone)):
        print(line)


def _summary(found: "Overview") -> Iterator[str]:
    def counts(by_state: Mapping[Any, int]) -> str:
        return ", ".join(f"{count} {state}" for state, count in by_state.items() if count) or "none"

    images = {
        "stored": found.instances,
        "conflicting": found.conflicting,
        "quarantined": found.quarantined,
    }
    yield f"Node        {'running' if found.running else 'not running'} on {found.data_dir}"
    for node in found.nodes:
        roles = ", ".join(node.roles) or "a command"
        yield printable(f"{'':12}{node.name}, version {node.version}: {roles}")
    if disk := found.disk:
        yield f"Disk        {disk.room}"
    yield f"Images      {counts(images)}"
    yield f"Embryos     {counts(found.embryos)}"
    yield f"Reports     {found.reports or 'none'}"
    yield f"Cohorts     {counts(found.cohorts)}"
    yield f"Summaries   {found.summaries or 'none'}"
    yield f"Deliveries  {counts(found.deliveries)}"
    sent = counts(found.supplement_deliveries)
    yield f"Pictures    {counts(found.supplements)}; deliveries {sent}"


def _waiting(found: "Overview") -> Iterator[str]:
    from embryonode.store.running.backlog import waited_in_words

    backlog, now = found.backlog, datetime.now(UTC)
    queues = {"analyses": backlog.analyses, "pictures": backlog.pictures}
    queues |= {f"deliveries to {name}": each for name, each in backlog.destinations.items()}
    for name, queue in queues.items():
        if waited := waited_in_words(queue, now):
            yield f"Waiting     {name}: {queue.waiting}, the oldest for {waited}"
    for alarm in found.alarms:
        yield f"\n{printable(alarm)}"


def _problems(found: "Overview", zone: ZoneInfo) -> Iterator[str]:
    def local(time: datetime) -> str:
        return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}"

    def entry(heading: str, reason: str) -> str:
        return f"\n{printable(heading)}\n  {printable(reason)}"

    def version(of: "DeliveryProblem | SupplementProblem") -> str:
        subject = f"Cohort {of.cohort}" if of.cohort else f"Embryo {of.embryo}"
        return f"{subject} ({of.identifier}), version {of.version}"

    for reason, alike in groupby(found.delivery_problems, lambda each: each.reason):
        yield ""
        for delivery in alike:
            again = delivery.next_attempt_at
            yield printable(
                f"{version(delivery)}{', pictures' * delivery.is_supplement} to "
                f"{delivery.destination}: {delivery.state}, attempts {delivery.attempts}"
                + (f", next at {local(again)}" if again else "")
            )
        yield f"  {printable(reason)}"
    for made in found.supplement_problems:
        what = f"explanation of {made.code}" if made.code else "pictures"
        yield entry(f"{version(made)}, {what}: {made.state}", made.reason)
    for embryo in found.embryo_problems:
        yield entry(
            f"Embryo {embryo.embryo} ({embryo.identifier}): {embryo.state}, "
            f"last image received {local(embryo.last_received_at)}",
            embryo.reason,
        )
        if embryo.state == "held":
            yield f"  Then run `embryonode discard --embryo {embryo.embryo}`, and send it again."
    for cohort in found.cohort_problems:
        yield entry(f"Cohort {cohort.cohort} ({cohort.name}): {cohort.state}", cohort.reason)
    for export in found.watch_problems:
        where = ", ".join(filter(None, (export.folder, export.export)))
        yield entry(f"Watched folder {where}: since {local(export.since)}", export.reason)
    for kept in found.object_problems:
        yield entry(
            f"Object from {kept.calling_ae} at {local(kept.received_at)}: {kept.state}", kept.reason
        )
        yield f"  {kept.path}"
