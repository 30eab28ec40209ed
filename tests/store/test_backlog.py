from datetime import timedelta

from embryonode.store.backlog import Queue, waited_in_words
from embryonode.store.folder import join
from embryonode.store.overview import overview
from embryonode.store.roles import Role
from tests.pipeline.conftest import clock, composer  # noqa: F401
from tests.pipeline.images import LONG_AGO, image
from tests.pipeline.stages import Stages


def test_a_destination_fails_and_recovers_and_the_oldest_work_is_dated(
    place,
    tmp_path,
    composer,  # noqa: F811
    clock,  # noqa: F811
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


def test_work_in_its_quiet_period_is_not_overdue():
    queue = Queue(waiting=1, waiting_since=LONG_AGO + timedelta(seconds=5))
    assert (queue.waited_seconds(LONG_AGO), waited_in_words(queue, LONG_AGO)) == (0, "")
