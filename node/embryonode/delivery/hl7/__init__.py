"""Delivery to an HL7 v2 receiver."""

from embryonode.delivery.hl7.destination import Hl7Destination

__all__ = ["Hl7Destination"]
