"""The enabled plugins and their readers, for the commands that read files."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.analysis.loading.plugins import Plugins, load_plugins
from embryonode.cli.messages import Messages
from embryonode.config import Config
from embryonode.exports.unpacking import Unpacker


def open_plugins(
    settings: Config, messages: Messages, resources: ExitStack
) -> tuple[Plugins, Unpacker]:
    with redirect_stdout(sys.stderr):  # What a plugin prints must stay out of the results.
        plugins = resources.enter_context(load_plugins(settings=settings.plugins))
    for name, reason in plugins.refused.items():
        messages.note(f"The plugin '{name}' was not loaded. {reason}")
    readers = {offer.plugin: offer.readers for offer in plugins.offers}
    return plugins, Unpacker(readers, Path(resources.enter_context(TemporaryDirectory())))
