"""Explains any analyser that offers batch prediction, by LIME."""

from embryonode.sdk import Explainer, hookimpl
from embryonode_plugins.explain.explainer import Lime, Settings


@hookimpl
def register_analysers(settings: Settings) -> list[Explainer]:
    return [Lime(settings)]
