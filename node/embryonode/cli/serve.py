"""`embryonode serve`."""

from pathlib import Path
from typing import Annotated

import typer


def serve(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The node's configuration.")],
) -> None:
    """Receive images, analyse them and deliver the reports, until stopped."""
    import os
    import signal

    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.models.install import require_installed
    from embryonode.pipeline.node import running_node

    logs.configure()
    settings = load_config(config)
    require_installed(settings.models_dir)
    # Any thread may get a signal, and the pipe wakes this one whichever does.
    signalled, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    with running_node(settings):
        os.read(signalled, 1)
