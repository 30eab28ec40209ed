"""The line that `analyze --json` prints for an embryo."""

import json

from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.domain.wording import notices


def json_line(source: str, analysis: Analysis, rationale: Rationale, specimen: Specimen) -> str:
    """One line of ASCII, with no line break at its end and nothing that names the patient."""
    return json.dumps(
        {
            "source": source,
            "embryo": specimen.identifier,
            "findings": [each.model_dump() for each in analysis.findings],
            "rationale": rationale.model_dump(),
            "plugins": [run.model_dump() for run in analysis.plugins],
            "skipped": [image.model_dump() for image in analysis.skipped],
            "simulated": specimen.simulated,
            "notice": " ".join(notices(specimen)),
        },
        allow_nan=False,
    )
