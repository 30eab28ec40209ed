"""Asks a plugin's module what it offers, in whichever process it was imported."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeGuard

import pluggy
from pydantic import BaseModel, JsonValue, ValidationError

from embryonode.sdk.hooks import GROUP, VERSION, Hooks

HOOKS = tuple(name for name in vars(Hooks) if name.startswith("register_"))
Offered = dict[str, list[Any]]
"""What each hook returned, by the hook's name."""


class PluginError(Exception):
    """Its message is the whole story, so a report gives it without the exception's name."""


def offered_by(
    module: object, name: str, values: Mapping[str, JsonValue], node_keys: Collection[str] = ()
) -> Offered:
    """`node_keys` are the other keys of the plugin's table, to suggest for a misspelt one."""
    require_sdk(getattr(module, "SDK", VERSION))
    settings = _validated(getattr(module, "Settings", None), name, values, node_keys)
    # A manager to each plugin: in a shared one, the first hook to raise stops all the others.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(module, name)
    manager.check_pending()
    results = {hook: getattr(manager.hook, hook)(settings=settings) for hook in HOOKS}
    return {hook: [each for result in results[hook] for each in result] for hook in HOOKS}


def require_sdk(needed: object) -> None:
    if not isinstance(needed, int):
        raise PluginError(f"Its `SDK` must be a whole number, such as {VERSION}, not {needed!r}.")
    if needed > VERSION:
        raise PluginError(
            f"It needs a newer SDK: version {needed}, and this node has version {VERSION}. "
            "Upgrade embryonode, or install an older release of the plugin."
        )


def _validated(
    model: object, name: str, values: Mapping[str, JsonValue], node_keys: Collection[str]
) -> Any:
    if not _is_model(model):
        if values:
            unknown = (_unknown(name, key, node_keys) for key in values)
            raise PluginError(f"It takes no settings of its own. {' '.join(unknown)}")
        return None
    faults = list(_unknown_keys(model, values, name, node_keys))
    try:
        settings = model.model_validate(values)
    except ValidationError as error:
        for each in error.errors():  # Without the value, which may be a licence key.
            place = ".".join(["plugins", name, *map(str, each["loc"])])
            if not any(fault.startswith(f"{place}:") for fault in faults):
                faults.append(f"{place}: {each['msg'].removeprefix('Value error, ').rstrip('.')}.")
    if faults:
        raise PluginError(" ".join(faults))
    return settings


def _unknown_keys(
    model: type[BaseModel], values: Mapping[str, JsonValue], place: str, others: Collection[str]
) -> Iterator[str]:
    """pydantic's default is to ignore a key that it does not know."""
    kinds = {field.alias or key: field.annotation for key, field in model.model_fields.items()}
    for key, value in values.items():
        if key not in kinds and model.model_config.get("extra") != "allow":
            yield _unknown(place, key, [*kinds, *others])
        elif isinstance(value, dict) and _is_model(inner := kinds.get(key)):
            yield from _unknown_keys(inner, value, f"{place}.{key}", ())


def _is_model(kind: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _unknown(name: str, key: str, known: Collection[str]) -> str:
    nearest = get_close_matches(key.lower(), known, 1)
    advice = f"Did you mean '{nearest[0]}'?" if nearest else f"The keys are {', '.join(known)}."
    return f"plugins.{name}.{key}: unknown key. {advice}"
