"""What a node does for each image, and by the clock, must not grow with what it has stored."""

from collections import Counter
from contextlib import contextmanager

import sqlalchemy as sa

from benchmarks import large_index
from embryonode.pipeline.keeping import tidy
from embryonode.store.keeping.retention import Policy, prune
from embryonode.store.people.audit import THE_NODE, Actor
from embryonode.store.received.pulled import embryos_holding
from embryonode.store.running.backlog import backlog, newest_object
from tests.pipeline.images import encoded, image
from tests.pipeline.laboratory import Laboratory, StillClock

ROWS, IMAGES = 2800, 700


@contextmanager
def steps_of_sqlite(engine):
    """The most that each statement has taken. A plan can say SEARCH, and still read every row."""
    most = Counter()

    def count(connection, cursor, statement, *rest):
        steps = 0

        def step():
            nonlocal steps
            steps += 1
            most[statement] = max(most[statement], steps)

        cursor.connection.set_progress_handler(step, 1)

    sa.event.listen(engine, "before_cursor_execute", count)
    yield most
    sa.event.remove(engine, "before_cursor_execute", count)
    engine.dispose()


def test_intake_analysis_and_housekeeping_read_no_other_embryos_rows(store, tmp_path):
    large_index.fill(store, ROWS, IMAGES)
    lab = Laboratory(tmp_path, store, StillClock())
    with steps_of_sqlite(store.index.engine) as most:
        lab.receive(image(), image(), image(hours=45), image(PixelData=bytes(64)))
        lab.receiving.receive_many([encoded(image(hours=each)) for each in (46, 47)], "PACS", "")
        lab.run()
        lab.sign(ROWS // IMAGES + 1)
        lab.run()
        assert embryos_holding(store, [image().SOPInstanceUID, "1.2"])
        tidy(lab.config, store, lab.clock)
        with store.index.reading() as connection:
            backlog(connection), newest_object(connection)
    assert any("INSERT INTO reports" in each for each in most)
    assert [each for each, steps in most.items() if steps > ROWS] == []


def test_retention_does_not_read_again_what_it_has_removed(store):
    large_index.fill(store, IMAGES, IMAGES)
    policy, by = Policy(images_days=30), Actor(THE_NODE, StillClock().now)
    assert prune(store, policy, by).images == IMAGES
    with steps_of_sqlite(store.index.engine) as most:
        assert prune(store, policy, by).images == 0
    assert max(most.values()) < IMAGES
