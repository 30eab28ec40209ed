"""Asks a plugin's module what it offers, in whichever process it was imported."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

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
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        if name == "video_grade":
            return values
        if values:
            faults = (_unknown(name, key, node_keys) for key in values)
            raise PluginError(f"It takes no settings of its own. {' '.join(faults)}")
        return None
    try:
        settings = model.model_validate(values)
        errors = []
    except ValidationError as error:
        errors = error.errors()
    own = [field.alias or key for key, field in model.model_fields.items()]

    def explained() -> Iterator[str]:
        # pydantic's default is to ignore a key that it does not know.
        if model.model_config.get("extra") != "allow":
            yield from (_unknown(name, key, [*own, *node_keys]) for key in values if key not in own)
        for each in errors:  # Without the value, which may be a licence key.
            if each["type"] != "extra_forbidden" or len(each["loc"]) > 1:
                place = ".".join(["plugins", name, *map(str, each["loc"])])
                yield f"{place}: {each['msg'].removeprefix('Value error, ').rstrip('.')}."

    if (said := " ".join(explained())) or errors:
        raise PluginError(said)
    return settings


def _unknown(name: str, key: str, known: Collection[str]) -> str:
    nearest = get_close_matches(key.lower(), known, 1)
    advice = f"Did you mean '{nearest[0]}'?" if nearest else f"The keys are {', '.join(known)}."
    return f"plugins.{name}.{key}: unknown key. {advice}"
