"""The three ways in which a delivery can fail. No message holds a patient's name or ID."""

from embryonode.errors import EmbryonodeError


class DeliveryError(EmbryonodeError):
    """The report is not known to have arrived. Delivering it again is always safe."""


class TransientError(DeliveryError):
    """The destination is down, slow or busy. Try again later."""


class HeldError(DeliveryError):
    """Writing could harm the record, for example in the wrong chart. A person must look."""


class RefusedError(DeliveryError):
    """The destination said no, and will again until its configuration or ours changes."""
