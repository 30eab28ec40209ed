"""Hundreds of tests make a store, and composing its SQL takes far longer than running it."""

from functools import wraps

import sqlalchemy as sa


class _Statements(dict):
    """SQLAlchemy's keys begin with the dialect, of which each engine has its own."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


def share_compiled_statements():
    """Among this process's SQLite engines."""
    statements = _Statements()

    @sa.event.listens_for(sa.Engine, "engine_connect")
    def share(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=statements)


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
