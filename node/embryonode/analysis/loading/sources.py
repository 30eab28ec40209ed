"""Where each enabled plugin's code is. Finding it imports nothing."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from embryonode.analysis.loading.settings import PluginSettings
from embryonode.errors import EmbryonodeError
from embryonode.sdk.hooks import GROUP

CLASSIFIER = "embryonode_plugins.classifier"


@dataclass(frozen=True)
class Source:
    """Code that is imported only in a process of its own."""

    module: str | None = None
    """None to look for the plugin's name among the entry points of its environment."""
    folders: tuple[Path, ...] = ()
    """Searched before the environment."""


def package_in(folder: Path) -> dict[str, Source]:
    """The plugins of a package that need not be installed, for `load_plugins` or `plugins_from`."""
    file = folder.absolute() / "pyproject.toml"
    try:
        points = tomllib.loads(file.read_text("utf-8-sig"))["project"]["entry-points"][GROUP]
        folders = (file.parent / "src", file.parent)
        if sources := {name: Source(str(module), folders) for name, module in points.items()}:
            return sources
    except OSError as error:
        raise EmbryonodeError(f"Cannot read {file}: {error.strerror}.") from error
    except ValueError as error:
        raise EmbryonodeError(f"{file} is not valid TOML: {error}.") from error
    except (KeyError, TypeError, AttributeError):
        pass
    raise EmbryonodeError(
        f'{file} names no plugin. Add NAME = "MODULE" under [project.entry-points.{GROUP}].'
    )


def built_ins() -> dict[str, EntryPoint]:
    points = entry_points(group=GROUP)
    return {each.name: each for each in points if each.dist and each.dist.name == "embryonode"}


def not_enabled(tables: Mapping[str, PluginSettings]) -> list[str]:
    """Plugins that are turned off, or installed beside the node and never asked for."""
    unasked = entry_points(group=GROUP).names - built_ins().keys() - tables.keys()
    return sorted(unasked | {name for name, table in tables.items() if not table.enabled})


def configured(
    tables: Mapping[str, PluginSettings], known: Mapping[str, object]
) -> dict[str, object]:
    """`known` plugins, and the source of every other one that has a table."""
    others = {name: Source() for name in tables if name not in known}
    classifiers = {name: Source(CLASSIFIER) for name, table in tables.items() if table.model}
    return {**known, **others, **classifiers}
