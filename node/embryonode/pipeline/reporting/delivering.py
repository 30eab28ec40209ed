"""One attempt to take a report, a supplement or a withdrawal from the outbox to a destination."""

import time
from collections.abc import Mapping
from datetime import timedelta

import structlog

from embryonode import logs
from embryonode.config import Config
from embryonode.delivery.destinations import Destination, open_destination
from embryonode.delivery.outcomes import (
    HeldError,
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
    UncommittedError,
)
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, is_signed
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.clock import Clock
from embryonode.report.versions import as_filed, filed_stack, result_codes
from embryonode.store.folder import Store
from embryonode.store.outbox.commitments import Commitments
from embryonode.store.outbox.outages import (
    LONGEST_REST,
    LONGEST_WAIT,
    LONGEST_WAIT_AFTER_A_REFUSAL,
    back_off,
)
from embryonode.store.outbox.schedule import DueDelivery
from embryonode.store.tables import DeliveryState
from embryonode.transport.settings import HttpPeer

log = structlog.get_logger()
SHUT_OUT_FOR_GOOD = timedelta(days=3)
"""Longer than a weekend."""
_NO_FAULT = (DeliveryState.DELIVERED, DeliveryState.CANCELLED)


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
                settings,
                calling_ae=config.dicom.ae_title,
                plugins=config.plugins,
                index=store.index,
                zone=config.time_zone,
            )
            for name, settings in self._settings.items()
        }

    def attempt(self, delivery_id: int) -> None:
        """Safe to repeat, since a destination that has a report adds nothing on a second try."""
        delivery = self._store.deliveries.load_if_due(delivery_id, self._clock())
        if delivery is None:
            return
        with logs.about(**_subject(delivery)):
            started, state = time.monotonic(), self._attempt(delivery)
            (log.info if state in _NO_FAULT else log.warning)(
                "delivery attempted",
                version=delivery.version,
                supplement=delivery.supplement_id,
                destination=delivery.destination,
                attempt=delivery.attempts + 1,
                state=state,
                seconds=logs.since(started),
            )

    def _attempt(self, delivery: DueDelivery) -> DeliveryState:
        settings = self._settings.get(delivery.destination)
        if settings and delivery.attempts >= settings.max_attempts:  # No commitment has come.
            self._store.deliveries.give_up(delivery.id, delivery.reason, self._clock())
            return DeliveryState.FAILED
        try:
            state, reason = self._send(delivery), None
        except UncommittedError as error:
            now = self._clock()
            return Commitments(self._store.index).await_answer(
                error.transaction_uid, delivery.id, str(error), now, now + error.patience
            )
        except HeldError as error:
            state, reason = DeliveryState.HELD, str(error)
        except EmbryonodeError as error:  # Also a secret or a certificate that cannot be read.
            if isinstance(error, ShutOutError) or not isinstance(error, RefusedError):
                return self._postpone(delivery, error)
            state, reason = DeliveryState.FAILED, str(error)
        except OSError as error:  # The node's own storage, such as a database that is restarting.
            return self._postpone(delivery, error)
        except Exception as error:
            log.error("delivery crashed", error=logs.origin(error))
            state, reason = DeliveryState.FAILED, f"{type(error).__name__}: {error}"
        self._store.deliveries.record_attempt(delivery.id, state, reason, self._clock())
        return state

    def _postpone(self, delivery: DueDelivery, error: Exception) -> DeliveryState:
        now, attempts = self._clock(), delivery.attempts + 1
        settings, longest = self._settings[delivery.destination], LONGEST_WAIT
        asked = error.retry_after if isinstance(error, TransientError) else None
        rest = min(asked or timedelta(0), LONGEST_REST)
        spent = attempts >= settings.max_attempts
        if isinstance(error, ShutOutError):
            longest = LONGEST_WAIT_AFTER_A_REFUSAL
            spent |= now - (delivery.first_sent_at or now) >= SHUT_OUT_FOR_GOOD
        has_a_password = isinstance(settings, HttpPeer) and settings.user
        if isinstance(error, UnauthenticatedError) and has_a_password:
            rest = LONGEST_REST  # A few wrong passwords in a row lock the account.
        state = DeliveryState.FAILED if spent else DeliveryState.PENDING
        due_at = None if spent else now + max(back_off(attempts, longest), rest)
        self._store.deliveries.record_attempt(delivery.id, state, str(error), now, due_at, rest)
        return state

    def _send(self, delivery: DueDelivery) -> DeliveryState:
        name, store = delivery.destination, self._store
        if name not in self._destinations:
            raise HeldError(f"The configuration no longer sends results to '{name}'.")
        if delivery.embryo_is_held and not delivery.withdrawal_uid:
            raise HeldError("The embryo has been held since this version was issued.")
        report = as_filed(store.reports.get(delivery.report_uid))
        settings, pages = self._settings[name], []
        if delivery.supplement_id is not None:
            drawn = store.supplements.rendered(delivery.supplement_id)
            pages = [_as_filed(each) for each in drawn if settings.takes(each.attachment)]
            if not pages:
                store.deliveries.drop(delivery.id)
                return DeliveryState.CANCELLED
        if not (settings.takes_unreviewed or is_signed(report) or delivery.withdrawal_uid):
            raise HeldError(f"'{name}' now takes only signed results.")
        if settings.keeps_the_last and store.deliveries.is_overtaken(delivery.id):
            return DeliveryState.CANCELLED
        if not store.deliveries.begin(delivery.id, self._clock()):
            return DeliveryState.CANCELLED
        destination = self._destinations[name]
        if delivery.withdrawal_uid:
            destination.withdraw(store.withdrawals.get(delivery.withdrawal_uid))
        elif pages:
            destination.attach(report, pages)
        elif settings.keeps_the_last:
            destination.deliver(self._after_what_was_sent(report, delivery))
        else:
            destination.deliver(report)
        return DeliveryState.DELIVERED

    def _after_what_was_sent(self, report: Document, delivery: DueDelivery) -> Document:
        """Such a destination misses versions, and must delete the findings of those that it has."""
        earlier = map(self._store.reports.get, self._store.deliveries.replaced_by(delivery.id))
        codes = tuple(dict.fromkeys(code for each in earlier for code in result_codes(each)))
        predecessor = report.predecessor and report.predecessor.model_copy(update={"codes": codes})
        return report.model_copy(update={"predecessor": predecessor})
