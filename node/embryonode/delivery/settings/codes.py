"""A destination's `codes`: what the site calls the node's findings, values and terms."""

import difflib
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from embryonode.report.codes import SiteCode, SiteCodes
from embryonode.report.fhir.code_system import published_codes
from embryonode.sdk import Frozen
from embryonode.transport.settings import matching

_Words = Annotated[
    str,
    matching(
        r"(?=.{1,199}$)[^\s\x00-\x1f]+( [^\s\x00-\x1f]+)*",
        "use 1 to 199 characters on one line, with no space at either end",
    ),
]


class MappedCode(Frozen):
    code: _Words
    display: _Words | None = None
    system: _Words | None = None


def _as_table(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        return {"code": str(value)}
    return {"code": value} if isinstance(value, str) else value


def check_codes(
    mapped: Collection[str], known: Collection[str] | None = None, *, plugins_may_add: bool = False
) -> None:
    """A plugin can add findings, but neither terms nor values of another's finding."""
    if not mapped:
        return
    known = known or published_codes()
    spellings = {each.lower(): each for each in known}
    for code in mapped:
        finding = code.partition(":")[0]
        if code in known or (plugins_may_add and finding.lower() not in {*spellings, "en"}):
            continue
        nearest = difflib.get_close_matches(code.lower(), spellings)
        advice = f"Did you mean '{spellings[nearest[0]]}'? " if nearest else ""
        raise ValueError(f"'{code}' is none of the node's codes. {advice}See `embryonode codes`")


def _checked(mapped: dict[str, MappedCode]) -> dict[str, MappedCode]:
    check_codes(mapped, plugins_may_add=True)  # Only the whole configuration knows of plugins.
    return mapped


CodeMap = Annotated[
    dict[str, Annotated[MappedCode, BeforeValidator(_as_table)]], AfterValidator(_checked)
]


def with_systems(mapped: Mapping[str, MappedCode], default: str | None) -> SiteCodes:
    site_codes = {}
    for code, theirs in mapped.items():
        if not (system := theirs.system or default):
            raise ValueError(f"set `code_system`, or give '{code}' in `codes` a `system`")
        site_codes[code] = SiteCode(system, theirs.code, theirs.display)
    return site_codes
