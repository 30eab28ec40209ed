"""HL7 v2's delimiters and data types. All text enters a message through `text`."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from decimal import Decimal

import hl7

from embryonode.domain.wording import printable
from embryonode.report import codes
from embryonode.sdk import FindingDefinition

DELIMITERS = "^~\\&"
_SYNTAX = hl7.parse(f"MSH|{DELIMITERS}")
_ERASE = '""'  # As a whole value, it tells the receiver to delete what it holds.


def text(value: str) -> str:
    """Only delimiters are escaped: python-hl7 would spell other scripts wrongly, in hexadecimal."""
    escaped = re.sub(r"[|^~\\&]", lambda found: _SYNTAX.escape(found[0]), printable(value))
    return "\\X2222\\" if escaped == _ERASE else escaped


def formatted(paragraphs: Iterable[str]) -> str:
    """FT, the one type that has line breaks."""
    lines = (text(line) for each in paragraphs for line in each.splitlines())
    return "\\.br\\".join(filter(None, lines))


def components(*values: str, separator: str = "^") -> str:
    return separator.join(map(text, values)).rstrip(separator)


def coded(term: codes.Concept | FindingDefinition, site_codes: codes.SiteCodes) -> str:
    """CE. The site's code comes first, where receivers look, and the node's is the alternate."""
    ours = (term.code, term.meaning, codes.HL7_SYSTEM)
    if theirs := site_codes.get(term.code):
        return components(theirs.code, theirs.display or term.meaning, theirs.system, *ours)
    return components(*ours)


def number(value: float) -> str:
    """NM has no exponent, and at most 16 characters."""
    return f"{Decimal(f'{round(value, 12):.8g}'):f}"


def moment(time: datetime | None, zone: tzinfo | None) -> str:
    """In the site's zone, since many receivers ignore the offset."""
    return f"{time.astimezone(zone):%Y%m%d%H%M%S%z}" if time else ""


def segment(name: str, fields: Mapping[int, str]) -> str:
    """By field number, each encoded already. MSH-1 is the separator itself."""
    numbers = range(2 if name == "MSH" else 1, max(fields) + 1)
    return "|".join([name, *(fields.get(each, "") for each in numbers)]).rstrip("|")
