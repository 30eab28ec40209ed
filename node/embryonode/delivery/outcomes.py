"""The three ways in which a delivery can fail. No message holds a patient's name or ID."""

from datetime import timedelta

from embryonode.errors import EmbryonodeError


class DeliveryError(EmbryonodeError):
    """The report is not known to have arrived. Delivering it again is always safe."""


class TransientError(DeliveryError):
    """The destination is down, slow or busy. Try again later."""

    def __init__(self, message: str, *, retry_after: timedelta | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """How long the destination has asked to be left alone."""


class HeldError(DeliveryError):
    """Writing could harm the record, for example in the wrong chart. A person must look."""


class RefusedError(DeliveryError):
    """The destination said no, and will again until its configuration or ours changes."""
