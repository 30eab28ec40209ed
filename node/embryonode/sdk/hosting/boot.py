"""Run as a script by the plugin's Python, in whose environment the node need not be installed.

It is given the channel to the node, and the folder of each package that the node lends. Any
Python 3 can parse it, so that an old one gets as far as saying so.
"""

import importlib.util
import sys
from pathlib import Path

UNFIT_ENVIRONMENT = 78
"""The exit status. It is EX_CONFIG of sysexits.h."""


def _lend(folder: Path) -> None:
    """The package alone: adding its parent to the path would bring all of the node's libraries."""
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[folder.name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    try:
        for lent in sys.argv[2:]:
            _lend(Path(lent))
        from embryonode.sdk.hosting.guest import serve
    except Exception as error:
        print("The plugin's environment cannot import the SDK:", error, file=sys.stderr)
        sys.exit(UNFIT_ENVIRONMENT)
    channel = int(sys.argv[1])
    del sys.argv[1:]
    serve(channel)
