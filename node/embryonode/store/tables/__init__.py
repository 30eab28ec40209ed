"""The index's tables. A change here needs a migration, and a test compares the two.

The `document` and `header` columns hold domain types as JSON. Those types may gain fields that have
defaults; any other change to them needs a migration too.
"""

from embryonode.store.tables.columns import Id, Instant, metadata
from embryonode.store.tables.received import embryos, objects
from embryonode.store.tables.results import (
    analyses,
    attachments,
    cohorts,
    deliveries,
    members,
    reports,
    shadows,
    supplements,
)
from embryonode.store.tables.states import (
    CohortState,
    DeliveryState,
    EmbryoState,
    ObjectState,
    SupplementState,
)

__all__ = [
    "CohortState",
    "DeliveryState",
    "EmbryoState",
    "Id",
    "Instant",
    "ObjectState",
    "SupplementState",
    "analyses",
    "attachments",
    "cohorts",
    "deliveries",
    "embryos",
    "members",
    "metadata",
    "objects",
    "reports",
    "shadows",
    "supplements",
]
