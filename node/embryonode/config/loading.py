"""Reads the file and the variables, and says what is wrong with them."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from embryonode.config.faults import PREFIX, explain, written_secrets
from embryonode.config.schema import SECTIONS, Config, as_in_variables
from embryonode.errors import EmbryonodeError

_PATH_KEY = re.compile(r".+_(dir|file)|path|model|tls_certificate|tls_key")


class _Variables(BaseSettings, Config):
    """Tells pydantic-settings which variables to look for."""

    model_config = {"env_prefix": PREFIX, "env_nested_delimiter": "__"}


def load_config(file: Path | None = None) -> Config:
    """Paths in the file start from its folder. Without a file, the defaults apply."""
    values = _read(file) if file else {}
    try:
        overrides = EnvSettingsSource(_Variables)()
    except SettingsError as error:
        raise EmbryonodeError(f"An {PREFIX} variable is not valid JSON: {error}.") from error
    _warn_of_misspelt_variables()
    try:
        return Config.model_validate(_overlay(values, overrides))
    except ValidationError as error:
        sources = [str(file)] * bool(file) + [f"the {PREFIX} variables"] * bool(overrides)
        faults = "".join(f"\n  {explain(fault)}" for fault in error.errors())
        raise EmbryonodeError(f"In {' or '.join(sources)}:{faults}") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EmbryonodeError(f"Cannot read the configuration {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise EmbryonodeError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise EmbryonodeError(f"{file} is not valid TOML: {error}.") from error
    if faults := "".join(f"\n  {fault}" for fault in written_secrets(values)):
        raise EmbryonodeError(f"In {file}:{faults}")
    values.setdefault("data_dir", str(Config.model_fields["data_dir"].default))
    for table, key in _paths(values):
        table[key] = file.absolute().parent / os.path.expanduser(table[key])  # noqa: PTH111
    return values


def _paths(values: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    yield from _named_like_paths(values)
    for table in plugins.values() if isinstance(plugins := values.get("plugins"), dict) else ():
        for key in ("environment", "model"):
            if isinstance(table, dict) and isinstance(table.get(key), str):
                yield table, key
    if isinstance(models := values.get("models"), dict):
        yield from ((models, task) for task in models if isinstance(models[task], str))


def _named_like_paths(table: Any) -> Iterator[tuple[dict[str, Any], str]]:
    if isinstance(table, list):
        for each in table:
            yield from _named_like_paths(each)
    elif isinstance(table, dict):
        for key, value in table.items():
            if isinstance(value, str) and _PATH_KEY.fullmatch(key):
                yield table, key
            elif key not in ("plugins", "models", "codes", "issuers"):
                yield from _named_like_paths(value)


def _overlay(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in override.items()}
    if isinstance(base, list) and isinstance(override, dict):
        return _overlay_by_name(base, override)
    return override


def _overlay_by_name(tables: list[Any], overrides: Mapping[str, Any]) -> list[Any]:
    names = [
        as_in_variables(table.get("name")) if isinstance(table, dict) else "" for table in tables
    ]
    overrides = {as_in_variables(name): value for name, value in overrides.items()}
    for name in overrides.keys() - set(names):
        raise EmbryonodeError(
            f"An {PREFIX} variable is set for '{name}', but the file has no source or "
            f"destination named '{name}'."
        )
    return [
        _overlay(table, overrides.get(name, table))
        for name, table in zip(names, tables, strict=True)
    ]


def _warn_of_misspelt_variables() -> None:
    """Not an error, since Kubernetes sets such variables for a service named embryonode."""
    for section, model in SECTIONS.items():
        for key in model.model_fields:
            if (variable := f"{PREFIX}{section}_{key}".upper()) in os.environ:
                meant = f"{PREFIX}{section}__{key}".upper()
                structlog.get_logger().warning("variable ignored", variable=variable, use=meant)
