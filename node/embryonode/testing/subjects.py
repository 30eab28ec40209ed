"""From the path or name that a person gave to the plugins that it stands for."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import package_in
from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.sdk.hooks import GROUP


@dataclass(frozen=True)
class Subject:
    """A plugin to try, and the node to try it in."""

    name: str
    table: PluginSettings
    config: Config
    sources: Mapping[str, object] = field(default_factory=dict)
    """Its package's plugins, where that need not be installed."""
    requires_the_node: bool = False


def subjects_at(
    target: Path | str, config: Config, settings: Mapping[str, Any] | None = None
) -> list[Subject]:
    """A package's folder, a classifier without code, or the name of a plugin that the node has."""

    def table(name: str, **more: Path) -> PluginSettings:
        given = config.plugins.get(name, PluginSettings()).model_dump(exclude_unset=True)
        return PluginSettings.model_validate({**given, **(settings or {}), **more})

    path = Path(target).expanduser().resolve()
    if (project := path if path.name == "pyproject.toml" else path / "pyproject.toml").is_file():
        sources, requires = package_in(project.parent), _requires_the_node(project)
        return [Subject(name, table(name), config, sources, requires) for name in sources]
    model = path.with_suffix(".onnx") if path.suffix == ".toml" else path
    if (model.suffix.lower() == ".onnx" and model.is_file()) or (model / "configs").is_dir():
        named = (n for n, t in config.plugins.items() if t.model and t.model.resolve() == model)
        name = next(named, model.stem)
        return [Subject(name, table(name, model=model), config)]
    if (name := str(target)) in {*entry_points(group=GROUP).names, *config.plugins}:
        return [Subject(name, table(name), config)]
    raise EmbryonodeError(
        f"{path} {'is no plugin' if path.exists() else 'does not exist'}. Give the folder with the "
        "plugin's pyproject.toml, an ONNX file, a MONAI Bundle, or an installed plugin's name."
    )


def _requires_the_node(project: Path) -> bool:
    required = tomllib.loads(project.read_text("utf-8-sig"))["project"].get("dependencies", ())
    return any(re.match(r"\s*embryonode(?![\w.-]|.*@)", str(each), re.I) for each in required)
