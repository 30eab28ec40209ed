"""A plugin's table in the configuration: the node's keys, and the plugin's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from embryonode.analysis.gardner import GRADE, PARTS

_GARDNER = (GRADE, *PARTS)


class PluginSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    enabled: bool = Field(default=True, description="False turns the plugin off.")
    environment: Path | None = Field(
        default=None, description="The folder of the virtual environment that it is installed in."
    )
    timeout_seconds: float = Field(
        default=120, gt=0, le=86400, description="How long it may take to load, and for one embryo."
    )
    memory_megabytes: int = Field(
        default=4096, ge=64, description="The memory that its processes may fill."
    )
    primary: tuple[str, ...] = Field(
        default=(), description="Codes that it reports in place of any other plugin."
    )
    shadow: bool = Field(default=False, description="Store its results, and deliver none.")
    model: Path | None = Field(default=None, description="A classifier to run as this plugin.")

    @property
    def own(self) -> dict[str, JsonValue]:
        """The keys that are the plugin's to check."""
        return dict(self.model_extra or {})


def family(code: str) -> tuple[str, ...]:
    """The codes that one analyser must give together, since they are one judgement."""
    return _GARDNER if code in _GARDNER else (code,)


def primaries(tables: Mapping[str, PluginSettings]) -> dict[str, str]:
    """The plugin that the configuration picks, by code."""
    picked: dict[str, str] = {}
    for name, table in tables.items():
        for code in table.primary if table.enabled and not table.shadow else ():
            for member in family(code):
                if picked.setdefault(member, name) != name:
                    codes = ", ".join(family(code))
                    raise ValueError(
                        f"'{picked[member]}' and '{name}' are both `primary` for {codes}. Keep one"
                    )
    return picked


def _without_rivals(tables: dict[str, PluginSettings]) -> dict[str, PluginSettings]:
    primaries(tables)
    return tables


PluginTables = Annotated[dict[str, PluginSettings], AfterValidator(_without_rivals)]
Settings = Mapping[str, PluginSettings | Mapping[str, Any]]
"""Each plugin's table, by its name."""


def tables_of(settings: Settings | None) -> dict[str, PluginSettings]:
    return TypeAdapter(PluginTables).validate_python(settings or {})
