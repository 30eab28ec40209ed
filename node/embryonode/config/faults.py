"""Says what is wrong with a configuration, and how to mend it."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, SecretStr
from pydantic_core import ErrorDetails

from embryonode.config.schema import KINDS, SECTIONS, Config, as_in_variables

PREFIX = "EMBRYONODE_"


def explain(fault: ErrorDetails) -> str:
    place = list(fault["loc"])
    kinds = KINDS.get(str(place[0]), {}) if place else {}
    outer = kinds[str(place.pop(2))] if kinds and len(place) > 2 else Config
    model = _model_at(outer, place[:-1])
    match fault["type"]:
        case "extra_forbidden":
            problem = f"unknown key. {_suggest(str(place[-1]), model)}"
        case "union_tag_invalid" | "union_tag_not_found":
            problem = f"`kind` must be one of {', '.join(kinds)}."
        case "tuple_type":
            problem = "must be a list, written [...] for values and [[...]] for tables."
        case _:
            problem = f"{fault['msg'].removeprefix('Value error, ')}."
    return f"{_spelt(place)}: {problem}" if place else problem


def written_secrets(values: dict[str, Any]) -> Iterator[str]:
    """A configuration file is copied, mailed and kept under version control."""
    tables: list[tuple[list[str | int], str, Any, type[BaseModel] | None]] = [
        ([], "", values, Config)
    ]
    tables += [([key], f"{key}__", values.get(key), model) for key, model in SECTIONS.items()]
    for key, kinds in KINDS.items():
        for number, table in enumerate(values[key] if isinstance(values.get(key), list) else ()):
            if isinstance(table, dict):
                model = kinds.get(str(table.get("kind")))
                stem = f"{key}__{as_in_variables(table.get('name'))}__"
                tables.append(([key, number], stem, table, model))
    for place, stem, table, model in tables:
        for key, field in model.model_fields.items() if model and isinstance(table, dict) else ():
            if key in table and SecretStr in get_args(field.annotation):
                yield (
                    f"{_spelt([*place, key])}: keep secrets out of this file. Set the variable "
                    f"{PREFIX}{stem.upper()}{key.upper()}, or name a file in `{key}_file`."
                )


def _spelt(place: Sequence[str | int]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).lstrip(".")


def _model_at(model: type[BaseModel], place: Sequence[str | int]) -> type[BaseModel]:
    for part in place:
        if part not in KINDS and (field := model.model_fields.get(str(part))):
            model = next(_models_in(field.annotation), model)
    return model


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for each in get_args(annotation):
        yield from _models_in(each)


def _suggest(key: str, model: type[BaseModel]) -> str:
    if key not in model.model_fields:
        # TOML files a key under the last heading above it, which is easy to overlook.
        if key in Config.model_fields:
            return "It belongs above the first heading."
        for name, section in SECTIONS.items():
            if key in section.model_fields:
                return f"It belongs under [{name}]."
    if nearest := difflib.get_close_matches(key.lower(), model.model_fields):
        return f"Did you mean '{nearest[0]}'?"
    return f"The keys here are {', '.join(model.model_fields)}."
