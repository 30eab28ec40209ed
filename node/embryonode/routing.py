"""The `[[routes]]` tables: which plugins and destinations an image's embryo is for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from embryonode.intake.refusals import HeldError, NotForAnalysisError
from embryonode.sdk import Frozen
from embryonode.transport.settings import AeTitle, Name

if TYPE_CHECKING:
    from embryonode.intake.sources import Header


def _well_formed(source: str) -> str:
    from embryonode.intake.sources import well_formed  # pydicom is slow to import.

    return well_formed(source)


class Route(Frozen):
    name: Name
    calling_ae: tuple[AeTitle, ...] = ()
    called_ae: tuple[AeTitle, ...] = ()
    """The node answers to these as well as to its own."""
    match: dict[
        Annotated[str, AfterValidator(_well_formed)],
        Annotated[tuple[str, ...], Field(min_length=1)],
    ] = Field(default={})
    plugins: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """None stands for all that are enabled."""
    destinations: tuple[str, ...] | None = None
    """None stands for all."""

    @property
    def takes_all(self) -> bool:
        return not (self.calling_ae or self.called_ae or self.match)

    def objection(self, header: Header, calling_ae: str, called_ae: str) -> str:
        """Why an image does not take this route. Empty if it does."""
        for what, title, wanted in (
            ("calling AE", calling_ae, self.calling_ae),
            ("called AE", called_ae, self.called_ae),
        ):
            if wanted and title.strip() not in map(str.strip, wanted):
                return f"{self.name}: the {what} is {title!r}, not {_either(wanted)}"
        for source, values in self.match.items():
            if not header.is_one_of(source, values):
                return f"{self.name}: {source} is {header.text(source)!r}, not {_either(values)}"
        return ""

    def runs(self, plugin: str) -> bool:
        return self.plugins is None or plugin in self.plugins

    def sends_to(self, destination: str) -> bool:
        return self.destinations is None or destination in self.destinations


EVERYWHERE = Route(name="default")


def check_routes(
    routes: Sequence[Route], destinations: Collection[str], plugins: Collection[str]
) -> None:
    """Raises `ValueError`. A misspelt name would otherwise keep results back without a word."""
    for number, route in enumerate(routes):
        for earlier in routes[:number]:
            if earlier.name == route.name:
                raise ValueError(f"two routes are named '{route.name}'")
            if earlier.takes_all:
                raise ValueError(f"the route '{earlier.name}' takes every image, so put it last")
        for kind, wanted, known in (
            ("destination", route.destinations, destinations),
            ("enabled plugin", route.plugins, plugins),
        ):
            if unknown := [name for name in wanted or () if name not in known]:
                raise ValueError(
                    f"the route '{route.name}' names '{unknown[0]}', which is no {kind}. "
                    f"There are: {', '.join(known) or 'none'}"
                )


def objections(
    routes: Sequence[Route], header: Header, calling_ae: str, called_ae: str
) -> list[str]:
    """Against each route before the first that matches. They may quote a patient's attribute."""
    found = (route.objection(header, calling_ae, called_ae) for route in routes)
    return list(takewhile(bool, found))


def choose(routes: Sequence[Route], header: Header, calling_ae: str, called_ae: str) -> str | None:
    """The name of the first that matches, or None where the configuration has no routes."""
    if not routes:
        return None
    if left := routes[len(objections(routes, header, calling_ae, called_ae)) :]:
        return left[0].name
    raise NotForAnalysisError(
        f"No route matches it, as sent from {calling_ae!r} to {called_ae!r}. "
        "`embryonode route FILE` shows why."
    )


def named(routes: Sequence[Route], name: str | None) -> Route:
    """The route that an image was given. The configuration may have changed since."""
    if not routes:
        return EVERYWHERE
    for route in routes:
        if route.name == name or (name is None and route.takes_all):
            return route
    raise HeldError(
        f"Its images took the route '{name}', which is no longer configured. Restore it, and retry."
        if name
        else "Its images came before there were routes. Add one without conditions, and retry."
    )


def _either(values: Sequence[str]) -> str:
    return " or ".join(map(repr, values))
