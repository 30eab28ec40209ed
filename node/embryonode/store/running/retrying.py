"""Makes failed and held work due again, at a person's request."""

from embryonode.sdk import Frozen
from embryonode.store.folder import Store
from embryonode.store.people.audit import Action, Actor, AuditTrail


class Retried(Frozen):
    analyses: int
    summaries: int
    pictures: int
    deliveries: int


def retry_stuck(
    store: Store, by: Actor, embryo: int | None = None, destination: str | None = None
) -> Retried:
    """All of it, or only one embryo's, or only the deliveries to one destination."""
    done = Retried(
        analyses=0 if destination else store.embryos.retry(by.at, embryo),
        summaries=0 if destination or embryo is not None else store.cohorts.retry(),
        pictures=0 if destination else store.supplements.retry(by.at, embryo),
        deliveries=store.deliveries.retry(by.at, embryo, destination),
    )
    counts = ", ".join(f"{kind} {count}" for kind, count in done if count) or "nothing"
    detail = f"{counts} to {destination}" if destination else counts
    AuditTrail(store.index).add(by.did(Action.RETRIED, embryo=embryo, detail=detail))
    return done
