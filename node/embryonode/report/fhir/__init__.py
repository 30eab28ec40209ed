"""Reports as FHIR R4."""
