"""`embryonode codes`."""

from pathlib import Path
from typing import Annotated

import typer


def codes(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The configuration that enables plugins.")
    ] = None,
) -> None:
    """Print the node's codes, and its plugins', as a FHIR CodeSystem. Check each map of them."""
    import json
    import sys
    from contextlib import redirect_stdout

    from embryonode.analysis.loading.plugins import load_plugins
    from embryonode.config import load_config
    from embryonode.delivery.settings.base import MapsCodes
    from embryonode.delivery.settings.codes import check_codes
    from embryonode.errors import EmbryonodeError
    from embryonode.report.fhir.code_system import code_system, codes_in, published_codes

    loaded = load_config(config)
    with redirect_stdout(sys.stderr), load_plugins(settings=loaded.plugins) as plugins:
        system = code_system(plugins.definitions.values())
    print(json.dumps(system, indent=1))
    faults = [
        f"The codes of the plugin '{name}' are missing, as it did not load: {why}"
        for name, why in plugins.refused.items()
    ]
    for each in loaded.destinations:
        try:
            if isinstance(each, MapsCodes):
                check_codes(each.codes, codes_in(system) | published_codes())
        except ValueError as error:
            faults.append(f"In the destination '{each.name}': {error}.")
    if faults:
        raise EmbryonodeError("\n".join(faults))
