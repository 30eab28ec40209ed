"""Every key of the configuration, and what must hold between them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self, get_args
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import BaseModel, Field, SecretStr, model_validator

from embryonode.analysis.loading.settings import PluginSettings, PluginTables, primaries
from embryonode.config.dicom import ListenerSettings
from embryonode.config.monitoring import MonitoringSettings
from embryonode.config.sources import SourceSettings
from embryonode.config.storage import StorageSettings
from embryonode.config.watch import WatchSettings
from embryonode.config.web import WebSettings
from embryonode.delivery.settings import DestinationSettings
from embryonode.delivery.settings.base import MapsCodes
from embryonode.delivery.settings.codes import check_codes
from embryonode.models.downloads import default_models_dir
from embryonode.ranking.settings import CohortSettings
from embryonode.rationale.settings import RationaleSettings
from embryonode.routing import EVERYWHERE, Route, check_routes
from embryonode.sdk import Frozen
from embryonode.secret import secret_of
from embryonode.store.place import Place


def as_in_variables(name: object) -> str:
    """A table's name, without what shells and systemd refuse in a variable's."""
    return str(name).lower().replace("-", "_").replace(".", "_")


class AnalysisSettings(Frozen):
    timeout_seconds: float = Field(
        default=600, gt=0, le=86400, description="How long one embryo's analysis may take."
    )


class ExplanationSettings(Frozen):
    automatic: bool = Field(
        default=True, description="Explain uncertain and first-ranked embryos without being asked."
    )


class Config(Frozen):
    data_dir: Path = Field(default=Path("var"), description="Images, reports and unfinished work.")
    database_url: SecretStr | None = Field(
        default=None, description="PostgreSQL, for several machines. Set it by its variable."
    )
    database_url_file: Path | None = Field(
        default=None, description="A file that holds it instead."
    )
    models_dir: Path = Field(
        default_factory=default_models_dir, description="Where `models pull` put the models."
    )
    profiles_dir: Path | None = Field(
        default=None, description="The site's own DICOM profiles, beside the built-in ones."
    )
    time_zone: ZoneInfo = Field(
        default_factory=tzlocal.get_localzone,
        description="The zone of reports, and of image times that state none.",
    )
    laboratory: str = Field(
        default="", max_length=64, description="The organisation that a signature names."
    )
    models: dict[str, Path] = Field(
        default={}, description="The clinic's own bundles by task, unless another is promoted."
    )
    plugins: PluginTables = Field(
        default={}, description="A table of settings for each plugin that takes some."
    )
    dicom: ListenerSettings = ListenerSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    cohort: CohortSettings = CohortSettings()
    rationale: RationaleSettings = RationaleSettings()
    explanations: ExplanationSettings = ExplanationSettings()
    web: WebSettings = WebSettings()
    storage: StorageSettings = StorageSettings()
    monitoring: MonitoringSettings = MonitoringSettings()
    watch: tuple[WatchSettings, ...] = ()
    sources: tuple[SourceSettings, ...] = ()
    destinations: tuple[DestinationSettings, ...] = ()
    routes: tuple[Route, ...] = ()

    def __reduce__(self) -> tuple[Callable[[], "Config"], tuple[()]]:
        """The machine's own time zone may have been read from a file, and cannot be pickled."""
        return partial(Config, **{key: getattr(self, key) for key in self.model_fields_set}), ()

    @property
    def place(self) -> Place:
        return Place(self.data_dir, secret_of(self.database_url, self.database_url_file))

    @property
    def ae_titles(self) -> tuple[str, ...]:
        """All that the node answers to."""
        others = (title for route in self.routes for title in route.called_ae)
        return tuple(dict.fromkeys(map(str.strip, (self.dicom.ae_title, *others))))

    @property
    def explains_unasked(self) -> bool:
        return self.explanations.automatic and self.plugins.get("explain", PluginSettings()).enabled

    def plugins_on(self, route: Route) -> list[str]:
        """Staging is on every route, since it keeps back the images that show no embryo."""
        from embryonode.analysis.loading.sources import built_ins

        tables = dict.fromkeys(built_ins(), PluginSettings()) | self.plugins
        stagers = ("staging", primaries(self.plugins).get("stage"))
        return [
            name
            for name, table in sorted(tables.items())
            if table.enabled and (route.runs(name) or name in stagers)
        ]

    def shadows_on(self, route: Route) -> list[str]:
        tables = self.plugins.items()
        return [name for name, each in tables if each.enabled and each.shadow and route.runs(name)]

    def destinations_on(self, *routes: Route) -> list[str]:
        """Those that take unreviewed results by all of these routes."""
        return [
            each.name
            for each in self.destinations
            if each.takes_unreviewed and all(route.sends_to(each.name) for route in routes)
        ]

    @property
    def guidelines_dir(self) -> Path:
        return self.data_dir / "guidelines"

    @model_validator(mode="after")
    def _uses_each_name_once(self) -> Self:
        for key, what in {"destinations": "", "sources": "", "watch": "watched folders"}.items():
            names = [as_in_variables(table.name) for table in getattr(self, key)]
            for name in names:
                if names.count(name) > 1:
                    raise ValueError(f"two {what or key} are named '{name}'")
        return self

    @model_validator(mode="after")
    def _enables_the_plugins_of_destinations(self) -> Self:
        live = [name for name, table in self.plugins.items() if table.enabled and not table.shadow]
        for each in self.destinations:
            if each.kind == "plugin" and each.plugin not in live:
                raise ValueError(
                    f"the destination '{each.name}' needs [plugins.{each.plugin}], enabled and "
                    "not in shadow"
                )
        return self

    @model_validator(mode="after")
    def _maps_only_known_codes(self) -> Self:
        for each in self.destinations:
            if isinstance(each, MapsCodes) and each.codes:
                from embryonode.analysis.loading.sources import built_ins

                enabled = {name for name, table in self.plugins.items() if table.enabled}
                check_codes(each.codes, plugins_may_add=bool(enabled - set(built_ins())))
        return self

    @model_validator(mode="after")
    def _has_sound_routes(self) -> Self:
        if self.routes:
            names = [each.name for each in self.destinations]
            check_routes(self.routes, names, self.plugins_on(EVERYWHERE))
        return self


def _by_kind(union: object) -> dict[str, type[BaseModel]]:
    models = get_args(get_args(union)[0])
    return {get_args(each.model_fields["kind"].annotation)[0]: each for each in models}


DESTINATION_KINDS = _by_kind(DestinationSettings)
KINDS = {"destinations": DESTINATION_KINDS, "sources": _by_kind(SourceSettings)}
"""The lists whose tables say their `kind`."""
SECTIONS: dict[str, type[BaseModel]] = {
    name: type(field.default)
    for name, field in Config.model_fields.items()
    if isinstance(field.default, BaseModel)
}
