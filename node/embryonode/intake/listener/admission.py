"""Who may open an association."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum
from ipaddress import IPv4Address, IPv6Address

Address = IPv4Address | IPv6Address


class Rejection(Enum):
    """Result, source and reason (PS3.8 table 9-21). The name is the log's `reason`."""

    sender = (1, 1, 3)
    title = (1, 1, 7)
    limit = (2, 3, 2)


@dataclass(frozen=True)
class Admission:
    may_send: Callable[[str, Address], bool] = lambda calling_ae, address: True
    other_titles: Collection[str] = ()
    """What the listener answers to, beside its own AE title."""
    committers: Collection[str] = ()
    """Calling AE titles that may report on storage commitment, even if they may not send."""
