"""The plugin API. It imports only numpy, pydantic and pluggy."""

from embryonode.sdk.embryo import (
    Embryo,
    Fault,
    Floats,
    Location,
    Pixels,
    TimePoint,
    UnreadableTimePointError,
)
from embryonode.sdk.explanations import BatchPredictor, Explainer, Explanation, Region
from embryonode.sdk.extensions import Capture, Destination, Guidance, Reader
from embryonode.sdk.facts import Facts
from embryonode.sdk.findings import Choice, EvidenceMap, Finding, FindingDefinition, Frozen
from embryonode.sdk.hooks import VERSION, Analyser, hookimpl
from embryonode.sdk.models import Model, Prediction, Preprocessing, Transform, View
from embryonode.sdk.offers import PluginError
from embryonode.sdk.standard import PHASES, STANDARD_FINDINGS
from embryonode.sdk.tasks import NOT_AN_EMBRYO, Recipe, Task, Timeline

__all__ = [
    "NOT_AN_EMBRYO",
    "PHASES",
    "STANDARD_FINDINGS",
    "VERSION",
    "Analyser",
    "BatchPredictor",
    "Capture",
    "Choice",
    "Destination",
    "Embryo",
    "EvidenceMap",
    "Explainer",
    "Explanation",
    "Facts",
    "Fault",
    "Finding",
    "FindingDefinition",
    "Floats",
    "Frozen",
    "Guidance",
    "Location",
    "Model",
    "Pixels",
    "PluginError",
    "Prediction",
    "Preprocessing",
    "Reader",
    "Recipe",
    "Region",
    "Task",
    "TimePoint",
    "Timeline",
    "Transform",
    "UnreadableTimePointError",
    "View",
    "hookimpl",
]
