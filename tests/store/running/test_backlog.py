from datetime import timedelta

from embryonode.store.folder import join, own
from embryonode.store.roles import Role
from embryonode.store.running.backlog import Queue, waited_in_words
from embryonode.store.running.overview import overview
from embryonode.store.tables import DeliveryState
from tests.pipeline.images import LONG_AGO, image
from tests.pipeline.laboratory import Laboratory, StillClock
from tests.pipeline.stages import Stages


def test_a_destination_fails_and_recovers_and_the_oldest_work_is_dated(
    place,
    tmp_path,
    composer,
    clock,
):
    with join(place, [Role.INTAKE]) as (store, _):
        stages = Stages(tmp_path, store, composer, clock, database_url=place.database_url)
        stages.out.write_text("A file where the folder should be.")
        stages.receive(image("E1"), image("E2"))
        clock.advance(minutes=5)
        waiting = overview(place).backlog.analyses
        assert (waiting.waiting, waited_in_words(waiting, clock())) == (2, "5 min")

        stages.run()
        clock.advance(hours=3)
        found = stages.run()
        outbox = found.backlog.destinations["export"]
        assert (found.backlog.analyses, outbox.waiting) == (Queue(), 3)  # With the summary.
        assert waited_in_words(outbox, clock()) == "3 h"
        assert found.alarms == [
            "No running node has the role worker, so nothing is analysed or sent.",
            f"Deliveries to export are failing. {found.delivery_problems[0].reason}",
        ]

        stages.out.unlink()
        for _ in range(2):
            clock.advance(minutes=1)
            found = stages.run()
        assert found.backlog.destinations == {}
    assert "is not running" in overview(place).alarms[0]


def test_an_outage_hides_no_held_delivery_and_promises_no_attempt_in_the_past(
    place, tmp_path, monkeypatch
):
    with own(place) as store:
        lab = Laboratory(tmp_path, store, StillClock())
        for name in ("E1", "E2", "E3", "E4", "E5"):
            lab.photograph(name, 44)
        lab.pacs.fault = "down"
        lab.run()
        store.deliveries.record_attempt(1, DeliveryState.HELD, "No such patient.", lab.clock())
        lab.clock.now += timedelta(hours=1)
        lab.run()
        monkeypatch.setattr("embryonode.store.running.problems.LISTED", 3)
        held, *pending = overview(place).delivery_problems
    assert (held.reason, held.next_attempt_at) == ("No such patient.", None)
    assert [each.next_attempt_at > lab.clock() for each in pending] == [True, True]


def test_work_in_its_quiet_period_is_not_overdue():
    queue = Queue(waiting=1, waiting_since=LONG_AGO + timedelta(seconds=5))
    assert (queue.waited_seconds(LONG_AGO), waited_in_words(queue, LONG_AGO)) == (0, "")
