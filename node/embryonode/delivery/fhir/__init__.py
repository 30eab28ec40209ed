"""Delivery to a FHIR R4 server."""

from embryonode.delivery.fhir.destination import FhirDestination

__all__ = ["FhirDestination"]
