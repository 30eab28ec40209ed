"""What the `state` columns hold."""

from enum import StrEnum


class ObjectState(StrEnum):
    STORED = "stored"
    ENTRY = "entry"
    """In use too, but no image: it holds what the laboratory has entered."""
    CONFLICTING = "conflicting"
    """A stored object has the same SOP Instance UID and other content. The first one is used."""
    DISPUTED = "disputed"
    """A conflicting object that also names another patient or embryo."""
    QUARANTINED = "quarantined"
    DISCARDED = "discarded"
    """A person set it aside with the rest of a held embryo. It counts again if it is sent again."""


class EmbryoState(StrEnum):
    WAITING = "waiting"
    LIVE = "live"
    """Analysed, and waiting for the next checkpoint or the end of the recording."""
    REPORTED = "reported"
    NO_EMBRYO = "no-embryo"
    HELD = "held"
    """Left only by an assessment that finds nothing wrong, or by being discarded."""
    DISCARDED = "discarded"
    FAILED = "failed"
    RETRACTED = "retracted"
    MERGED = "merged"
    """Its images are another embryo's now."""


class CohortState(StrEnum):
    WAITING = "waiting"
    SUMMARISED = "summarised"
    UNRANKED = "unranked"
    """It has no two embryos to compare yet."""
    HELD = "held"
    FAILED = "failed"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    """Never sent: it was withdrawn or discarded, or a later version has made it wrong."""
    HELD = "held"
    FAILED = "failed"


class SupplementState(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
