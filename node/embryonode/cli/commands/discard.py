"""`embryonode discard`."""

from typing import Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, configured_store


def discard(
    embryo: Annotated[int, typer.Option(metavar="NUMBER", help="As `status` numbers it.")],
    config: ConfigFile = None,
) -> None:
    """Set aside a held embryo's images, so that the correct ones can be sent again."""
    from embryonode.store.people.audit import Action, AuditTrail

    with configured_store(config) as (_, store):
        by = command_line()
        images = store.embryos.discard(embryo, by.at)
        entry = by.did(Action.DISCARDED, embryo=embryo, detail=f"images {images}")
        AuditTrail(store.index).add(entry)
        delivered = store.deliveries.delivered(embryo)
    print(f"Images set aside: {images}. Send all the correct images of embryo {embryo} again.")
    for version, destination in delivered:
        print(f"Version {version} has reached {destination}. If it is wrong, withdraw it there.")
