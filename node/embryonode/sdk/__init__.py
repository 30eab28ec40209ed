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
from embryonode.sdk.facts import Facts
from embryonode.sdk.findings import Choice, EvidenceMap, Finding, FindingDefinition, Frozen
from embryonode.sdk.hooks import VERSION, Analyser, hookimpl
from embryonode.sdk.models import Model, Prediction, Preprocessing, Transform, View
from embryonode.sdk.standard import PHASES, STANDARD_FINDINGS
from embryonode.sdk.tasks import NOT_AN_EMBRYO, Recipe, Task, Timeline

__all__ = [
    "NOT_AN_EMBRYO",
    "PHASES",
    "STANDARD_FINDINGS",
    "VERSION",
    "Analyser",
    "BatchPredictor",
    "Choice",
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
    "Location",
    "Model",
    "Pixels",
    "Prediction",
    "Preprocessing",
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
