"""The findings that go with the standard `blastocyst-probability`."""

from embryonode.sdk import Choice, FindingDefinition

PROBABILITY = "blastocyst-probability"
OBSERVATION, FORECAST = "observation", "forecast"

BASIS = FindingDefinition(
    code="blastocyst-basis",
    meaning="Basis of the probability of blastulation",
    dicom_code="BLAST-BASIS",
    choices=(
        Choice(value=OBSERVATION, meaning="Observation", dicom_code="OBSERVED"),
        Choice(value=FORECAST, meaning="Forecast", dicom_code="FORECAST"),
    ),
)
EXPECTED_TSB = FindingDefinition(
    code="tSB-forecast",
    meaning="Forecast time to start of blastulation",
    dicom_code="TSB-FORECAST",
    unit="h",
)
