"""Hundreds of tests make a store, and Alembic takes ten times as long as the SQL that it sends."""

from functools import wraps

import sqlalchemy as sa


def replaying(upgrade):
    """Alembic's `upgrade`. An empty database gets the statements that the first such one got."""
    recordings = {}

    @wraps(upgrade)
    def replay(settings, revision):
        connection = settings.attributes["connection"]
        key, sent = (connection.dialect.name, revision), []

        def record(_connection, _cursor, statement, parameters, *_):
            sent.append((statement, parameters))

        if sa.inspect(connection).get_table_names():
            upgrade(settings, revision)
        elif key in recordings:
            for statement, parameters in recordings[key]:
                connection.exec_driver_sql(statement, parameters)
        else:
            sa.event.listen(connection, "before_cursor_execute", record)
            upgrade(settings, revision)
            recordings[key] = sent.copy()

    return replay
