"""The node's configuration: a TOML file, with `EMBRYONODE_` variables over it."""

import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

import structlog
import tzlocal
from pydantic import (
    BaseModel,
    Field,
    HttpUrl,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from embryonode.analysis.settings import PluginSettings, PluginTables, primaries
from embryonode.delivery.settings import AeTitle, DestinationSettings
from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import default_models_dir
from embryonode.ranking.settings import CohortSettings
from embryonode.rationale.settings import RationaleSettings
from embryonode.routing import EVERYWHERE, Route, check_routes
from embryonode.sdk import Frozen

PREFIX = "EMBRYONODE_"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


class ListenerSettings(Frozen):
    ae_title: AeTitle = Field(default="EMBRYONODE", description="The node's own AE title.")
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="The address to listen on."
    )
    port: int = Field(default=11112, ge=0, le=65535, description="0 takes any free port.")
    allowed_senders: tuple[AeTitle, ...] = Field(
        default=(), description="Calling AE titles. Empty admits any, on loopback only."
    )
    quiet_seconds: float = Field(
        default=5, ge=0, le=86400, description="The silence after which an embryo is analysed."
    )
    max_associations: int = Field(default=32, ge=1, description="Senders at one time.")
    max_object_megabytes: int = Field(default=1024, ge=1, description="The largest object.")

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not (self.host.is_loopback or self.allowed_senders):
            raise ValueError(
                f"other machines can reach {self.host}, so list the AE titles that may send in "
                "`allowed_senders`"
            )
        return self


class AnalysisSettings(Frozen):
    timeout_seconds: float = Field(
        default=600, gt=0, le=86400, description="How long one embryo's analysis may take."
    )


class ExplanationSettings(Frozen):
    automatic: bool = Field(
        default=True, description="Explain uncertain and first-ranked embryos without being asked."
    )


class WebSettings(Frozen):
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="The address that the console listens on."
    )
    port: int = Field(default=8080, ge=0, le=65535, description="0 takes any free port.")
    url: HttpUrl | None = Field(
        default=None, description="The https address that other machines reach the console by."
    )
    tls_certificate: Path | None = Field(default=None, description="A PEM certificate chain.")
    tls_key: Path | None = Field(default=None, description="Its PEM key, with no passphrase.")
    trusted_proxies: tuple[IPvAnyNetwork, ...] = Field(
        default=(), description="The addresses of proxies that provide TLS instead."
    )
    idle_minutes: float = Field(
        default=15, ge=1, le=720, description="How long an unattended session lasts."
    )
    max_upload_megabytes: int = Field(default=512, ge=1, description="The largest upload.")
    oidc_issuer: HttpUrl | None = Field(default=None, description="An OpenID provider's issuer.")
    oidc_client_id: str = Field(default="embryonode", description="The console's name there.")
    oidc_secret: SecretStr | None = Field(
        default=None, description="The client secret. Set it by its variable, not in the file."
    )
    oidc_secret_file: Path | None = Field(default=None, description="A file that holds it instead.")
    oidc_scopes: str = Field(default="openid profile", description="The scopes to ask for.")
    oidc_roles_claim: str = Field(
        default="roles", description="The ID token's claim that lists a person's groups."
    )
    oidc_roles: dict[str, Literal["viewer", "embryologist", "administrator"]] = Field(
        default={}, description="The role that each of those groups gives."
    )

    @property
    def is_secure(self) -> bool:
        return bool(self.tls_certificate or self.trusted_proxies)

    @model_validator(mode="after")
    def _is_not_open_in_the_clear(self) -> Self:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise ValueError("set both `tls_certificate` and `tls_key`")
        if (self.url or not self.host.is_loopback) and not self.is_secure:
            raise ValueError(
                f"other machines can reach {self.url or self.host}, so set `tls_certificate` and "
                "`tls_key`, or name the proxy that provides TLS in `trusted_proxies`"
            )
        if self.is_secure and not (self.url and str(self.url) == _https_origin(self.url)):
            raise ValueError(
                "set `url` to the address that people open, with https and no path, such as "
                '"https://embryos.clinic.example"'
            )
        if any(network.prefixlen == 0 for network in self.trusted_proxies):
            raise ValueError("`trusted_proxies` must name the proxy, not every address")
        return self

    @model_validator(mode="after")
    def _has_a_whole_provider(self) -> Self:
        issuer = self.oidc_issuer
        if not issuer and any(key.startswith("oidc_") for key in self.model_fields_set):
            raise ValueError("the `oidc_` keys need `oidc_issuer`")
        if issuer and issuer.scheme != "https" and issuer.host not in LOOPBACK_NAMES:
            raise ValueError("`oidc_issuer` must be an https address")
        if issuer and not self.oidc_roles:
            raise ValueError('set `oidc_roles`, such as { ivf-lab = "embryologist" }')
        if issuer and bool(self.oidc_secret) == bool(self.oidc_secret_file):
            raise ValueError(f"set either {PREFIX}WEB__OIDC_SECRET or `oidc_secret_file`")
        if issuer and "openid" not in self.oidc_scopes.split():
            raise ValueError("`oidc_scopes` must include openid")
        return self


def _https_origin(url: HttpUrl) -> str:
    return str(HttpUrl(f"https://{url.host}:{url.port}"))


class Config(Frozen):
    data_dir: Path = Field(default=Path("var"), description="Images, reports and unfinished work.")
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
    destinations: tuple[DestinationSettings, ...] = ()
    routes: tuple[Route, ...] = ()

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
        from embryonode.analysis.sources import built_ins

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
    def _names_each_destination_once(self) -> Self:
        names = [destination.name.lower() for destination in self.destinations]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two destinations are named '{name}'")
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
    def _has_sound_routes(self) -> Self:
        if self.routes:
            names = [each.name for each in self.destinations]
            check_routes(self.routes, names, self.plugins_on(EVERYWHERE))
        return self


DESTINATION_KINDS: dict[str, type[BaseModel]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model
    for model in get_args(get_args(DestinationSettings)[0])
}
SECTIONS: dict[str, type[BaseModel]] = {
    name: type(field.default)
    for name, field in Config.model_fields.items()
    if isinstance(field.default, BaseModel)
}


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
        faults = "".join(f"\n  {_explain(fault)}" for fault in error.errors())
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
    values.setdefault("data_dir", str(Config.model_fields["data_dir"].default))
    for table, key in _paths(values):
        table[key] = file.absolute().parent / os.path.expanduser(table[key])  # noqa: PTH111
    return values


def _paths(values: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    destinations = values.get("destinations")
    tables = destinations if isinstance(destinations, list) else []
    for table in [values, values.get("rationale"), *tables]:
        for key in ("data_dir", "models_dir", "profiles_dir", "path", "model"):
            if isinstance(table, dict) and isinstance(table.get(key), str):
                yield table, key
    for table in plugins.values() if isinstance(plugins := values.get("plugins"), dict) else ():
        for key in ("environment", "model"):
            if isinstance(table, dict) and isinstance(table.get(key), str):
                yield table, key
    if isinstance(web := values.get("web"), dict):
        files = ("tls_certificate", "tls_key", "oidc_secret_file")
        yield from ((web, key) for key in files if isinstance(web.get(key), str))
    if isinstance(models := values.get("models"), dict):
        yield from ((models, task) for task in models if isinstance(models[task], str))


def _overlay(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in override.items()}
    if isinstance(base, list) and isinstance(override, dict):
        return _overlay_by_name(base, override)
    return override


def _overlay_by_name(tables: list[Any], overrides: Mapping[str, Any]) -> list[Any]:
    names = [str(table.get("name")).lower() if isinstance(table, dict) else "" for table in tables]
    for name in overrides.keys() - set(names):
        raise EmbryonodeError(
            f"An {PREFIX}DESTINATIONS__{name.upper()} variable is set, but the file has no "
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


def _explain(fault: ErrorDetails) -> str:
    place = list(fault["loc"])
    model = SECTIONS.get(str(place[0]), Config) if place else Config
    if place[:1] == ["destinations"] and len(place) > 2:
        model = DESTINATION_KINDS[str(place.pop(2))]
    if place[:1] == ["routes"]:
        model = Route
    where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    match fault["type"]:
        case "extra_forbidden":
            problem = f"unknown key. {_suggest(str(place[-1]), model)}"
        case "union_tag_invalid" | "union_tag_not_found":
            problem = f"`kind` must be one of {', '.join(DESTINATION_KINDS)}."
        case "tuple_type":
            problem = "must be a list, written [...] for values and [[...]] for tables."
        case _:
            problem = f"{fault['msg'].removeprefix('Value error, ')}."
    return f"{where.lstrip('.')}: {problem}" if where else problem


def _suggest(key: str, model: type[BaseModel]) -> str:
    if key not in model.model_fields:
        # TOML files a key under the last heading above it, which is easy to overlook.
        if key in Config.model_fields:
            return "It belongs above the first heading."
        for name, section in SECTIONS.items():
            if key in section.model_fields:
                return f"It belongs under [{name}]."
    if nearest := difflib.get_close_matches(key.lower(), model.model_fields):
        return f"Did you mean '{nearest[0]}'?"
    return f"The keys here are {', '.join(model.model_fields)}."
