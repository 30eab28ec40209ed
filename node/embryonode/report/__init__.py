"""Renders a result as DICOM, FHIR and JSON, from the definitions that it carries."""
