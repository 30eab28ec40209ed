"""`embryonode retry`."""

from typing import Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, existing_store
from embryonode.errors import EmbryonodeError


def retry(
    config: ConfigFile = None,
    embryo: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Only this one, as `status` numbers it.")
    ] = None,
    destination: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only deliveries to this destination.")
    ] = None,
) -> None:
    """Try failed and held analyses, summaries, pictures and deliveries again."""
    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.store.folder import node_is_running
    from embryonode.store.running.retrying import retry_stuck

    logs.configure()
    settings = load_config(config)
    if destination not in (None, *(each.name for each in settings.destinations)):
        raise EmbryonodeError(f"The configuration has no destination named '{destination}'.")
    with existing_store(settings.place) as store:
        done = retry_stuck(store, command_line(), embryo, destination)
    when = "now" if node_is_running(settings.place) else "when the node next starts"
    print(f"To be tried {when}: {', '.join(f'{kind} {count}' for kind, count in done)}.")
