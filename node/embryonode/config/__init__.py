"""The node's configuration: a TOML file, with `EMBRYONODE_` variables over it."""

from embryonode.config.loading import load_config
from embryonode.config.schema import DESTINATION_KINDS, SECTIONS, Config
from embryonode.config.web import WebSettings
from embryonode.transport.settings import LOOPBACK_NAMES

__all__ = [
    "DESTINATION_KINDS",
    "LOOPBACK_NAMES",
    "SECTIONS",
    "Config",
    "WebSettings",
    "load_config",
]
