"""A store holds millions of objects, so the work on one embryo must never read them all."""

import re

import sqlalchemy as sa


def test_no_step_from_an_image_to_its_signature_reads_every_object(lab):
    plans = {}

    @sa.event.listens_for(lab.store.index.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, context, is_many):
        if re.search(r"(FROM|JOIN|UPDATE) objects", statement) and not is_many:
            steps = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            plans[statement] = " ".join(step[-1] for step in steps), parameters

    for hours in ([21, 22], [23], [45]):
        lab.record("E1", *hours)
        lab.run()
    lab.sign()
    lab.run()

    assert any("ix_objects_embryo_id" in plan for plan, _ in plans.values())
    for statement, (plan, parameters) in plans.items():
        assert "SCAN objects" not in plan, statement
        assert not ("ix_objects_state" in plan and "stored" in parameters), statement
