"""One attempt to take a report, a supplement or a withdrawal from the outbox to a destination."""

from collections.abc import Mapping

import structlog

from embryonode import logs
from embryonode.config import Config
from embryonode.delivery.destinations import Destination, open_destination
from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import is_signed
from embryonode.pipeline.clock import Clock, back_off
from embryonode.report.versions import as_filed, filed_stack
from embryonode.store.deliveries import DueDelivery
from embryonode.store.folder import Store
from embryonode.store.tables import DeliveryState

log = structlog.get_logger()


def _subject(delivery: DueDelivery) -> dict[str, int | None]:
    return {"cohort": delivery.cohort_id} if delivery.cohort_id else {"embryo": delivery.embryo_id}


def _as_filed(rendered: Rendered) -> Rendered:
    stacks = tuple(map(filed_stack, rendered.attachment.stacks))
    attachment = rendered.attachment.model_copy(update={"stacks": stacks})
    return Rendered(attachment=attachment, content=rendered.content)


class Delivering:
    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock,
        destinations: Mapping[str, Destination] | None = None,
    ) -> None:
        self._store = store
        self._clock = clock
        self._settings = {each.name: each for each in config.destinations}
        self._destinations = destinations or {
            name: open_destination(
                settings, calling_ae=config.dicom.ae_title, plugins=config.plugins
            )
            for name, settings in self._settings.items()
        }

    def attempt(self, delivery_id: int) -> None:
        """Safe to repeat, since a destination that has a report adds nothing on a second try."""
        delivery = self._store.deliveries.load_if_due(delivery_id, self._clock())
        if delivery is None:
            return
        state, reason = self._outcome(delivery)
        now, attempts = self._clock(), delivery.attempts + 1
        due_at = now + back_off(attempts) if state is DeliveryState.PENDING else None
        self._store.deliveries.record_attempt(delivery.id, state, reason, now, due_at)
        (log.warning if reason else log.info)(
            "delivery attempted",
            **_subject(delivery),
            version=delivery.version,
            supplement=delivery.supplement_id,
            destination=delivery.destination,
            attempt=attempts,
            state=state,
        )

    def _outcome(self, delivery: DueDelivery) -> tuple[DeliveryState, str | None]:
        name = delivery.destination
        if name not in self._destinations:
            return DeliveryState.HELD, f"The configuration no longer sends results to '{name}'."
        if delivery.embryo_is_held and not delivery.withdrawal_uid:
            return DeliveryState.HELD, "The embryo has been held since this version was issued."
        try:
            report = as_filed(self._store.reports.get(delivery.report_uid))
            takes_it = self._settings[name].takes_unreviewed or is_signed(report)
            if not (takes_it or delivery.withdrawal_uid):
                return DeliveryState.HELD, f"'{name}' now takes only signed results."
            if not self._store.deliveries.begin(delivery.id, self._clock()):
                return DeliveryState.CANCELLED, None
            if delivery.withdrawal_uid:
                withdrawal = self._store.withdrawals.get(delivery.withdrawal_uid)
                self._destinations[name].withdraw(withdrawal)
            elif delivery.supplement_id is None:
                self._destinations[name].deliver(report)
            else:
                rendered = self._store.supplements.rendered(delivery.supplement_id)
                self._destinations[name].attach(report, [*map(_as_filed, rendered)])
        except TransientError as error:
            spent = delivery.attempts + 1 >= self._settings[name].max_attempts
            return DeliveryState.FAILED if spent else DeliveryState.PENDING, str(error)
        except HeldError as error:
            return DeliveryState.HELD, str(error)
        except RefusedError as error:
            return DeliveryState.FAILED, str(error)
        except Exception as error:
            log.error("delivery crashed", **_subject(delivery), error=logs.origin(error))
            return DeliveryState.FAILED, f"{type(error).__name__}: {error}"
        return DeliveryState.DELIVERED, None
