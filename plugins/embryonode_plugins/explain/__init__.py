"""Explains any analyser that offers batch prediction, by LIME."""

from collections.abc import Mapping

from pydantic import JsonValue

from embryonode.sdk import Explainer, hookimpl
from embryonode_plugins.explain.explainer import Lime, Settings


@hookimpl
def register_analysers(settings: Mapping[str, JsonValue]) -> list[Explainer]:
    return [Lime(Settings.model_validate(settings))]
