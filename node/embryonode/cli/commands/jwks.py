"""`embryonode jwks`."""

from pathlib import Path
from typing import Annotated

import typer


def jwks(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The node's configuration.")],
    destination: Annotated[
        str | None, typer.Argument(help="Its name, if several use SMART.", show_default=False)
    ] = None,
) -> None:
    """Print the public key to register with an EHR for SMART Backend Services."""
    import json

    from embryonode.config import load_config
    from embryonode.delivery.fhir.smart import signing_key
    from embryonode.errors import EmbryonodeError

    tables = load_config(config).destinations
    clients = {each.name: each for each in tables if each.kind == "fhir" and each.client_id}
    if not clients:
        raise EmbryonodeError("No destination uses SMART. Set `client_id` and `private_key_file`.")
    chosen = [each for name, each in clients.items() if destination in (name, None)]
    if len(chosen) != 1:
        raise EmbryonodeError(f"Name a destination that uses SMART: {', '.join(clients)}.")
    print(json.dumps(signing_key(chosen[0]).public_set, indent=2))
