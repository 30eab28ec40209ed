"""The ways in which a delivery can fail. No message holds a patient's name or ID."""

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


class ShutOutError(RefusedError):
    """It refuses the node, whatever the report. A person mends that, so the node asks seldom."""


class UnauthenticatedError(ShutOutError):
    """It does not accept the node's credentials."""


class UncommittedError(DeliveryError):
    """The PACS has stored it, and has yet to say that it will keep it."""

    def __init__(self, message: str, transaction_uid: str, patience: timedelta) -> None:
        super().__init__(message)
        self.transaction_uid = transaction_uid
        self.patience = patience
        """How long to wait for its answer before sending again."""
