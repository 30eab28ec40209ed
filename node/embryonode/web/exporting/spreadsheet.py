"""A cohort as CSV, one row for each embryo."""

import csv
import re
from datetime import tzinfo
from io import StringIO
from unicodedata import normalize

from embryonode.domain import signature_wording, wording
from embryonode.domain.case import Case
from embryonode.domain.embryo import Patient
from embryonode.intake.typed_facts import typed_facts
from embryonode.sdk import Facts, Finding
from embryonode.web.viewing.cohort import Lineup, Placed
from embryonode.web.viewing.listing import standing_of

Cell = str | float | None
_FORMULA = ("=", "+", "-", "@")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CONVERTED = re.compile(
    rf"(?i)true|false|(?=.*\d)(?:[\d\s.,:/%()$€£+-]|(?<=\d)e|{_MONTH}|[ap]m?$)+"
)
"""What a spreadsheet would take for a number, a date, a time or a truth value."""
_SURVIVES = re.compile(r"0|[1-9][0-9]{0,10}")


def as_text(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run or change, such as =A1 or 007."""
    text = wording.printable(text)
    plain = normalize("NFKC", text).lstrip("\"' ")
    is_changed = _CONVERTED.fullmatch(text[:64]) and not _SURVIVES.fullmatch(text)
    # Where the list separator is a semicolon, a cell begins after each one.
    guarded = re.sub(r"""(;[ "]*)(?=[-=+@])""", r"\1'", text)
    return "'" + guarded if plain.startswith(_FORMULA) or is_changed else guarded


def as_csv(lineup: Lineup, zone: tzinfo) -> bytes:
    known = (each.code for placed in lineup.embryos for each in placed.case.definitions)
    found = {f.code for e in lineup.embryos if (a := _analysis(e.case)) for f in a}
    codes = [code for code in dict.fromkeys(known) if code in found]
    rows = [_row(each, codes, zone) for each in lineup.embryos]
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0] if rows else ["embryo"])
    for row in rows:
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def _analysis(case: Case) -> tuple[Finding, ...]:
    return case.analysis.findings if case.analysis and not case.obstacle else ()


def _row(placed: Placed, codes: list[str], zone: tzinfo) -> dict[str, Cell]:
    case, place, specimen = placed.case, placed.place, placed.place.specimen
    patient, review, facts = specimen.patient or Patient(id=""), case.review, specimen.facts
    notices = signature_wording.embryo_notices(specimen, review)
    if review and case.report and case.report.specimen.facts != facts:
        notices.append("The laboratory's entries have changed since, and are not signed.")
    time = specimen.inseminated_at
    row: dict[str, Cell] = {
        "patient_id": patient.id,
        "issuer": patient.issuer,
        "patient_name": " = ".join(wording.spellings(patient)),
        "cycle": specimen.cycle,
        "inseminated_at": time.astimezone(zone).isoformat(timespec="minutes") if time else "",
        "embryo": specimen.identifier,
        "state": standing_of(case).value,
        "notice": " ".join(notices),
        "signed_by": review.reviewer.name if review else "",
        "signed_at": review.signed_at.isoformat(timespec="minutes") if review else "",
        "signed_version": case.report.version if review and case.report else None,
        "rank": place.rank,
        "tied": "yes" if place.tied else "",
        "rank_reason": place.reason,
        "flags": " ".join(place.flags),
    }
    entered = typed_facts(facts) | {"fragmentation_percent": facts.fragmentation_percent}
    row |= {name: entered.get(name) for name in Facts.model_fields}
    findings = {each.code: each for each in _analysis(case)}
    for code in codes:
        finding = findings.get(code)
        name = f"{code}_finding" if code in (*row, "comment") else code
        row[name] = _value(finding) if finding else ""
        row[f"{code}_details"] = _details(case, finding) if finding else ""
    return row | {"comment": review.comment if review else ""}


def _value(finding: Finding) -> Cell:
    """An uncertain value is text, so that no sum or filter takes it for a result."""
    if finding.alternatives:
        return f"uncertain: {' or '.join(map(str, (finding.value, *finding.alternatives)))}"
    return "withheld" if finding.value is None else finding.value


def _details(case: Case, finding: Finding) -> str:
    assert case.analysis
    result = wording.sentence(wording.result_text(finding, case.analysis.definition(finding)))
    standing = signature_wording.standing_text(case.report, finding) if case.report else ""
    return f"{result} {standing}".rstrip()
