"""Every table of a configuration, wherever it is nested."""

from collections.abc import Iterator

from pydantic import BaseModel


def tables_in(table: BaseModel, prefix: str = "") -> Iterator[tuple[str, BaseModel]]:
    """Each with what goes before its keys, such as "web." or "destinations.pacs."."""
    yield prefix, table
    for key, value in table:
        if isinstance(value, BaseModel):
            yield from tables_in(value, f"{prefix}{key}.")
        elif isinstance(value, tuple):
            for number, each in enumerate(value, 1):
                if isinstance(each, BaseModel):
                    yield from tables_in(each, f"{prefix}{key}.{getattr(each, 'name', number)}.")
