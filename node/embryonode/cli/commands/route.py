"""`embryonode route`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.routing import Route

_JOINED = {
    "specimen-uid": "joined with other images by its Specimen UID",
    "label": "joined with other images by its name or well",
    "series": "joined with the other images of its series",
    "object": "joined with no other image, since nothing shows that they are one embryo",
}


def route(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A DICOM file.")],
    config: ConfigFile = None,
    calling_ae: Annotated[str, typer.Option(help="The sender's AE title.")] = "EMBRYONODE_SEND",
    called_ae: Annotated[
        str | None, typer.Option(help="The AE title that it calls. Default: the node's own.")
    ] = None,
) -> None:
    """Show what the node would do with a file, and why. Nothing is stored or sent."""
    from embryonode import logs
    from embryonode.config import load_config

    logs.configure()
    settings = load_config(config)
    steps = _steps(file, settings, calling_ae, called_ae or settings.dicom.ae_title)
    for heading, line in steps:
        print(f"{heading:<13}{printable(line)}")
        if heading in ("Rejected", "Refused", "Quarantined", "Held"):
            raise typer.Exit(1)


def _steps(file: Path, config: "Config", calling: str, called: str) -> Iterator[tuple[str, str]]:
    from embryonode import routing
    from embryonode.intake.headers import read_instance
    from embryonode.intake.profiles import load_profiles
    from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
    from embryonode.intake.sources import Header

    yield "Sent", f"from {calling} to {called}"
    if called not in config.ae_titles:
        yield "Rejected", f"The node answers only to {', '.join(config.ae_titles)}."
    if config.dicom.allowed_senders and not config.dicom.sender(calling):
        yield "Rejected", f"{calling} is not in dicom.allowed_senders. Try --calling-ae."
    tried: list[tuple[str, str]] = []

    def choose(header: Header) -> str | None:
        found = routing.objections(config.routes, header, calling, called)
        tried.extend(("Not route", objection) for objection in found)
        return routing.choose(config.routes, header, calling, called)

    profiles, zone = load_profiles(config.profiles_dir), config.time_zone
    try:
        instance = read_instance(file, profiles, calling_ae=calling, site_zone=zone, route=choose)
    except UnreadableObjectError as error:
        yield "Refused", str(error)
        return
    except NotForAnalysisError as error:
        yield from tried
        yield "Quarantined", "No route matches it." if tried else str(error)
        return
    if not instance.frames:
        yield "Entries", f"for embryo {instance.specimen.identifier}, which keeps its images' route"
        return
    yield "Profile", instance.profile
    yield "Embryo", f"{instance.specimen.identifier}, {_JOINED[instance.evidence]}"
    if instance.doubt:
        yield "Held", instance.doubt
    yield from tried
    chosen = routing.named(config.routes, instance.route)
    yield "Route", instance.route or "none is configured, so every plugin and destination applies"
    yield from _consequences(chosen, config)


def _consequences(chosen: "Route", config: "Config") -> Iterator[tuple[str, str]]:
    plugins = config.plugins_on(chosen)
    shadows = config.shadows_on(chosen)
    yield "Plugins", ", ".join(name for name in plugins if name not in shadows)
    if shadows:
        yield "In shadow", ", ".join(shadows)
    destinations = [
        each.name + ("" if each.takes_unreviewed else " (once signed)")
        for each in config.destinations
        if chosen.sends_to(each.name)
    ]
    yield "Destinations", ", ".join(destinations) or "none, so results stay in the node"
