"""`embryonode serve`."""

from pathlib import Path
from typing import Annotated

import typer

from embryonode.cli.stopping import stop_signals


def serve(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The node's configuration.")],
) -> None:
    """Receive images, analyse them, deliver the reports and serve the console, until stopped."""
    import structlog

    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.models.install import require_installed
    from embryonode.pipeline.node import running_node
    from embryonode.web.server import running_console

    logs.configure()
    settings = load_config(config)
    require_installed(settings.models_dir)
    wait_for_stop = stop_signals()
    with running_node(settings), running_console(settings) as console:
        structlog.get_logger().info("console ready", address=console.address())
        wait_for_stop(None)
