"""Work on all of the index's tables, whichever there are."""

from importlib import import_module
from pkgutil import iter_modules

import sqlalchemy as sa

from embryonode.store import tables

_ROWS_AT_ONCE = 500
_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def all_tables() -> list[sa.Table]:
    """Each after those that it refers to."""
    for module in iter_modules(tables.__path__, f"{tables.__name__}."):
        import_module(module.name)
    return tables.metadata.sorted_tables


def is_empty(connection: sa.Connection) -> bool:
    return not any(connection.execute(sa.select(each).limit(1)).first() for each in all_tables())


def copy(source: sa.Connection, target: sa.Connection) -> None:
    """Every row, between any two databases, and how far each has counted."""
    for table in all_tables():
        query = sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(sa.insert(table), [dict(row) for row in rows])
        if (column := table.autoincrement_column) is not None:
            highest = target.scalar(sa.select(sa.func.max(column))) or 0
            if last := max(highest, _last_number(source, table, column)):
                _count_on_from(target, table, column, last)


def delete(connection: sa.Connection, table: sa.Table, which: sa.ColumnElement[bool]) -> None:
    """With every row that refers to these, however indirectly."""
    for other in all_tables():
        for key in other.foreign_keys:
            if key.column.table is table:
                delete(connection, other, key.parent.in_(sa.select(key.column).where(which)))
    connection.execute(sa.delete(table).where(which))


def _last_number(connection: sa.Connection, table: sa.Table, column: sa.Column[int]) -> int:
    """It is above every row's where the newest were erased."""
    if connection.dialect.name == "sqlite":
        return connection.scalar(sa.select(_COUNTERS.c.seq).filter_by(name=table.name)) or 0
    sequence = connection.scalar(sa.select(sa.func.pg_get_serial_sequence(table.name, column.name)))
    last = sa.text(f"SELECT last_value FROM {sequence} WHERE is_called")
    return (sequence and connection.scalar(last)) or 0


def _count_on_from(
    connection: sa.Connection, table: sa.Table, column: sa.Column[int], last: int
) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(sa.delete(_COUNTERS).filter_by(name=table.name))
        connection.execute(sa.insert(_COUNTERS).values(name=table.name, seq=last))
    else:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, last)))
