"""Calls an analyser, and trusts nothing that it returns."""

from collections.abc import Iterable, Mapping

import numpy as np

from embryonode.sdk import (
    Analyser,
    BatchPredictor,
    Embryo,
    Finding,
    FindingDefinition,
    Floats,
    Pixels,
)
from embryonode.sdk.offers import PluginError

_MAX_BYTES = 256 << 10


def checked_findings(
    analyser: Analyser, embryo: Embryo, definitions: Mapping[str, FindingDefinition]
) -> dict[str, Finding]:
    checked: dict[str, Finding] = {}
    returned: object = analyser.analyse(embryo)
    if isinstance(returned, Finding) or not isinstance(returned, Iterable):
        raise PluginError("`analyse` must yield its findings, or return a list of them.")
    for finding in returned:
        if not isinstance(finding, Finding):
            raise PluginError(f"It returned a {type(finding).__name__}, which is not a Finding.")
        if finding.code not in analyser.provides:
            raise PluginError(f"It returned '{finding.code}', which is not in its `provides`.")
        if finding.code in checked:
            raise PluginError(f"It returned '{finding.code}' twice.")
        if not all(0 <= index < len(embryo.time_points) for index in finding.evidence):
            raise PluginError(f"The evidence for '{finding.code}' is not among the time points.")
        definition = definitions[finding.code]
        # Validated anew, because `model_copy` and `model_construct` skip validation.
        stamped = Finding(**dict(finding) | {"plugin": analyser.name, "unit": definition.unit})
        definition.check(finding)
        if len(stamped.withheld or "") > 2000 or len(stamped.model_dump_json()) > _MAX_BYTES:
            raise PluginError(
                f"'{finding.code}' is too long for a report. Shorten its reason or lists."
            )
        checked[finding.code] = stamped
    return checked


def checked_chances(
    analyser: BatchPredictor, embryo: Embryo, finding: Finding, crops: Pixels
) -> Floats:
    chances = np.asarray(analyser.predict_batch(embryo, finding, crops), np.float32)
    # A sum of probabilities can pass 1 by a rounding error.
    if chances.shape != (len(crops),) or not np.all((chances >= 0) & (chances <= 1.001)):
        raise PluginError("`predict_batch` must give one probability, from 0 to 1, for each crop.")
    return chances
