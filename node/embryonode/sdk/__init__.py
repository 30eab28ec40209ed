"""The plugin API. It imports only numpy, pydantic and pluggy."""

from embryonode.sdk.findings import Choice, Finding, FindingDefinition, Frozen
from embryonode.sdk.standard import STANDARD_FINDINGS

__all__ = ["STANDARD_FINDINGS", "Choice", "Finding", "FindingDefinition", "Frozen"]
