"""Each destination and source, reached as the node would reach it."""

from collections.abc import Collection, Iterator
from functools import partial

from embryonode.config import Config
from embryonode.config.sources import SourceSettings
from embryonode.delivery.destinations import open_destination
from embryonode.delivery.settings import DestinationSettings
from embryonode.doctor.checks import Check
from embryonode.store.roles import Role

_OVER_HTTP = "Correct that at the server, or this table's `url` or credentials."
_REMEDIES = {
    "dicom": "Register the AE title {title} at the peer, or correct this table's `host`, `port`, "
    "`ae_title` or `tls`.",
    "hl7": "Start the interface, or correct this table's `host`, `port` or `tls`.",
    "folder": "Mount the folder, let the node's user write there, or correct `path`.",
    "plugin": "See `embryonode plugins list`, and the plugin's own manual.",
}


def checks(config: Config, roles: Collection[Role]) -> Iterator[Check]:
    def remedy(kind: str) -> str:
        return _REMEDIES.get(kind, _OVER_HTTP).format(title=config.dicom.ae_title)

    for each in config.destinations if Role.WORKER in roles else ():
        yield Check(f"destination {each.name}", partial(_reach, config, each), remedy(each.kind))
    for source in config.sources:
        yield Check(f"source {source.name}", partial(_ask, config, source), remedy(source.kind))


def _reach(config: Config, settings: DestinationSettings) -> str:
    title = config.dicom.ae_title
    return open_destination(settings, calling_ae=title, plugins=config.plugins).check()


def _ask(config: Config, settings: SourceSettings) -> str:
    from embryonode.pulling.sources import open_source

    return open_source(settings, config.dicom.ae_title).check()
