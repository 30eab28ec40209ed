"""`embryonode serve`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.stopping import stop_signals
from embryonode.errors import EmbryonodeError, in_words
from embryonode.store.roles import Role

if TYPE_CHECKING:
    from embryonode.config import Config


def serve(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The node's configuration.")],
    role: Annotated[
        list[Role] | None,
        typer.Option(help="Do only this part, beside other nodes on PostgreSQL. Repeatable."),
    ] = None,
) -> None:
    """Receive images, analyse them, deliver the reports and serve the console, until stopped."""
    import structlog

    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.config.monitoring import MonitoringSettings
    from embryonode.monitoring.gathering import is_text, log_writer

    monitoring = MonitoringSettings()
    try:
        logs.send_to(log_writer(monitoring))
        settings = load_config(config)
        logs.send_to(log_writer(monitoring := settings.monitoring))
        _serve(settings, role or list(Role))
    except (EmbryonodeError, OSError) as error:
        if is_text(monitoring):
            raise
        structlog.get_logger().error("cannot run", reason=in_words(error))
        raise typer.Exit(1) from None


def _serve(settings: "Config", roles: list[Role]) -> None:
    import structlog

    from embryonode.models.install import require_installed
    from embryonode.monitoring.monitor import monitored
    from embryonode.pipeline.node import running_node
    from embryonode.web.server import running_console

    if Role.WORKER in roles:
        require_installed(settings.models_dir)
    wait_for_stop = stop_signals()
    with (
        monitored(settings) as monitor,
        running_node(settings, roles) as node,
        ExitStack() as stack,
    ):
        probes = dict(node.probes)
        if Role.WEB in roles:
            console = stack.enter_context(running_console(settings))
            structlog.get_logger().info("console ready", address=console.address())
            probes["console"] = console.is_serving
        with monitor.ready_while(node.store, **probes):
            wait_for_stop(None)
