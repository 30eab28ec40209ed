"""Checks the passages, readers and destinations that a plugin offers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from embryonode.sdk import Destination, FindingDefinition, Guidance, PluginError, Reader
from embryonode.sdk.standard import STAGE

MAX_PASSAGES = 500


def check_passages(
    passages: Sequence[Guidance], definitions: Mapping[str, FindingDefinition]
) -> None:
    """A misspelt topic or stage would otherwise never be cited, and nobody would learn why."""
    if len(passages) > MAX_PASSAGES:
        raise PluginError(f"It offers {len(passages)} passages. The limit is {MAX_PASSAGES}.")
    topics = {
        topic
        for code, each in definitions.items()
        for topic in (code, f"{code}=?", *(f"{code}={choice.value}" for choice in each.choices))
    }
    stages = {choice.value for choice in STAGE.choices}
    for passage in passages:
        if unknown := {*passage.about} - topics:
            raise PluginError(f"'{passage.key}' is about '{min(unknown)}', which no finding is.")
        if unknown := {*passage.stages} - stages:
            raise PluginError(f"'{passage.key}' names '{min(unknown)}', which is no stage.")


def readers_among(offered: Sequence[Any]) -> list[Reader]:
    for reader in offered:
        suffixes = getattr(reader, "suffixes", None)
        is_list = isinstance(suffixes, list | tuple | set | frozenset)
        if not (is_list and all(map(_is_suffix, suffixes or [""])) and hasattr(reader, "unpack")):
            raise PluginError('A reader needs `unpack`, and `suffixes` such as [".acme"].')
    return list(offered)


def destinations_among(offered: Sequence[Any]) -> list[Destination]:
    for each in offered:
        if not (isinstance(getattr(each, "name", None), str) and hasattr(each, "deliver")):
            raise PluginError("A destination needs a `name` and `deliver`.")
    return list(offered)


def _is_suffix(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r"\.\w{1,16}", text))
