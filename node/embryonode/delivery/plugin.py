"""Hands what a folder destination would write to a plugin, in a process of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.analysis.isolation.process import PluginProcess
from embryonode.analysis.loading.extensions import destinations_among
from embryonode.analysis.loading.plugins import describe
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import Source
from embryonode.delivery.folder import WritesFiles
from embryonode.delivery.outcomes import RefusedError, TransientError
from embryonode.delivery.settings import PluginDestinationSettings
from embryonode.sdk import Destination


class PluginDestination(WritesFiles):
    """Its process is not the one that analyses, which so never learns who a patient is."""

    def __init__(self, settings: PluginDestinationSettings, table: PluginSettings) -> None:
        super().__init__(settings)
        self._name, self._plugin = settings.name, settings.plugin
        limited = table.model_copy(update={"timeout_seconds": settings.timeout_seconds})
        self._process = PluginProcess(settings.plugin, Source(), limited)
        self._offered: dict[str, Destination] | None = None

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:  # Readable by its owner alone.
            yield (folder := Path(scratch))
            written = sorted(path for path in folder.rglob("*") if path.is_file())
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in written}
        destination = self._destination()
        with self._blamed():
            destination.deliver(files)

    def check(self) -> str:
        """What lies behind the plugin can be tried only by a delivery."""
        was_running = self._offered is not None
        try:
            self._destination()
        finally:
            if not was_running:
                self._offered = None
                self._process.stop()
        return f"The plugin '{self._plugin}' loads and offers it. Nothing behind it was tried."

    def _destination(self) -> Destination:
        if self._offered is None:
            with self._blamed():
                offered = destinations_among(self._process.load()["register_destinations"])
                self._offered = {each.name: each for each in offered}
        if self._name not in self._offered:
            raise RefusedError(
                f"The plugin '{self._plugin}' offers no destination named '{self._name}'. "
                f"It offers: {', '.join(self._offered) or 'none'}."
            )
        return self._offered[self._name]

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise TransientError(f"The plugin '{self._plugin}': {describe(error)}") from error
