"""A clinic's store after some years, built in a minute or two.

One cycle of full recordings and one of single stacks go through the node's own stages. The second
is then copied row by row, under other names. Image files are hard links to a few simulated ones.
"""

import hashlib
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import sqlalchemy as sa

from embryonode.config import Config
from embryonode.domain.cohort import cohort_of
from embryonode.domain.embryo import EmbryoRecord, Patient
from embryonode.domain.instance import Instance
from embryonode.domain.results import Analysis, Citation, PluginRun, Rationale
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.clock import system_clock
from embryonode.sdk import STANDARD_FINDINGS, EvidenceMap, Facts, Finding
from embryonode.simulator import FOCAL_OFFSETS_UM, Simulation
from embryonode.store import tables
from embryonode.store.folder import Store
from embryonode.store.received.arrivals import Arrival, ToKeep

RECORDINGS, TIME_POINTS, CYCLE = 12, 480, 8
INSEMINATED_AT = datetime(2025, 3, 3, 13, tzinfo=UTC)
NAMES = ("Müller^Zoë", "Nguyễn^Thị", "O'Neil^Aoife", "Sørensen^Ida", "García^Inés", "Sato^Yui")
_OF_ARRIVAL = ("fingerprint", "calling_ae", "size_bytes", "received_at")
_SIMULATED_HOURS = (20, 30, 45, 70, 95, 115)
_EVENTS = {"t2": 26, "t3": 37, "t4": 38, "t5": 50, "t8": 57, "tM": 89, "tSB": 98, "tB": 108}
_GRADES = {"gardner": ("4AB", "3AB"), "gardner-expansion": (4, 3), "gardner-icm": ("A", "B")}
_GRADES |= {"gardner-te": ("B", "A"), "quality": ("good", "poor")}


class Plugins:
    """Stands in for the built-ins and the composer, with documents as large as theirs."""

    def analyse(self, record: EmbryoRecord, only: object = None) -> Analysis:
        last = len(record.stacks) - 1
        rng = np.random.default_rng(list(record.specimen.identifier.encode()))

        def seen(code: str, value: str | int, *others: str | int) -> Finding:
            cells = rng.integers(-100, 100, (22, 22)).tolist()
            return Finding(
                code=code,
                value=value,
                alternatives=others if rng.random() < 0.4 else (),
                confidence=0.8,
                at_hours=record.stacks[last].hours_post_insemination,
                evidence=(last,),
                evidence_map=EvidenceMap(left=90, top=90, side=320, cells=cells),
            )

        findings = [seen("stage", "blastocyst"), *(seen(c, *v) for c, v in _GRADES.items())]
        for code, median in _EVENTS.items():
            hours = round(median * rng.uniform(0.97, 1.03), 1)
            frame = min(int(hours * 4), last)
            timed = {"value": hours, "interval": (hours - 1, hours + 1), "confidence": 0.9}
            findings.append(Finding(code=code, evidence=(frame, max(frame - 1, 0)), **timed))
        codes = {each.code for each in findings}
        definitions = tuple(each for each in STANDARD_FINDINGS if each.code in codes)
        plugins = (PluginRun(name="staging", version="1"),)
        return Analysis(findings=tuple(findings), definitions=definitions, plugins=plugins)

    def compose(self, analysis: Analysis, specimen: object) -> Rationale:
        text = "A sentence of about the length that a rationale's have [source].\n" * 30
        return Rationale(text=text, citations=(Citation(id="source", source="A source."),))


def fill(store: Store, config: Config, scratch: Path, embryos: int) -> None:
    """Cohort 1 has the recordings."""
    files = _simulated_files(scratch)
    stacks = [[_instance(path, config) for path in stack] for stack in files]
    for well in range(1, RECORDINGS + 1):
        _add(store, config, "Recorded^Patient", well, range(TIME_POINTS), files, stacks)
    for well in range(1, CYCLE + 1):
        _add(store, config, "Copied^Patient", well, [TIME_POINTS - 16], files, stacks)
    plugins = Plugins()
    assessing = Assessing(config, store, plugins, plugins, system_clock)
    for embryo_id in store.embryos.due(system_clock()):
        assessing.assess(embryo_id)
    with store.index.writing() as connection:
        _copy_cohort(connection, 2, copies=-(-(embryos - RECORDINGS) // CYCLE) - 1)


def _simulated_files(scratch: Path) -> list[list[Path]]:
    simulation, export = Simulation(1), scratch / "export"
    export.mkdir(parents=True)
    for run, hours in enumerate(_SIMULATED_HOURS, start=1):
        for offset, plane in zip(FOCAL_OFFSETS_UM, simulation.stack(hours), strict=True):
            cv2.imwrite(export / f"WELL1_RUN{run}_F{offset:g}.jpg", plane)
    context = Context(
        patient_id="P",
        cycle="2025-03",
        inseminated_at=INSEMINATED_AT,
        method="icsi",
        pixel_size_um=simulation.pixel_size_um,
        start_hours=1,
        interval_minutes=15,
    )
    [embryo] = read_embryos([export], context)
    paths, planes = convert(embryo.record, scratch / "dicom"), len(FOCAL_OFFSETS_UM)
    return [paths[start : start + planes] for start in range(0, len(paths), planes)]


def _instance(path: Path, config: Config) -> Instance:
    return read_instance(
        path.read_bytes(), load_profiles(), calling_ae="INCUBATOR", site_zone=config.time_zone
    )


def _add(store, config, name, well, runs, files, stacks) -> None:
    patient = Patient(id=name.partition("^")[0].upper(), name=name)
    key = hashlib.sha256(f"{name} {well}".encode()).hexdigest()
    whose = {"uid": f"2.25.{int(key[:30], 16)}", "identifier": f"E{well}", "patient": patient}
    specimen = stacks[0][0].specimen.model_copy(update=whose | {"facts": Facts(pronuclei=2)})
    now, rows = system_clock(), []
    for run in runs:
        hours, like = run / 4, run * len(files) // TIME_POINTS
        when = {"run": run + 1, "hours_post_insemination": hours}
        when["acquired_at"] = INSEMINATED_AT + timedelta(hours=hours)
        for plane, (path, template) in enumerate(zip(files[like], stacks[like], strict=True)):
            uid = f"{specimen.uid}.{run}.{plane}"
            instance = template.model_copy(
                update={
                    "embryo_key": key,
                    "specimen": specimen,
                    "dicom": template.dicom.model_copy(update={"sop_instance_uid": uid}),
                    "frames": (template.frames[0].model_copy(update=when),),
                }
            )
            arrival = Arrival(uid.encode(), "INCUBATOR", now)
            if (run, plane) == (runs[0], 0):
                cohort = cohort_of(specimen, config.time_zone)
                store.objects.take_one(ToKeep(arrival, instance, now, cohort))
                store.files.path(arrival.fingerprint).unlink()
            else:
                header = {"sop_instance_uid": uid, "header": instance.model_dump_json()}
                rows.append(header | {column: getattr(arrival, column) for column in _OF_ARRIVAL})
            os.link(path, store.files.path(arrival.fingerprint))
    with store.index.writing() as connection:
        its_id = connection.scalar(sa.select(sa.func.max(tables.embryos.c.id)))
        connection.execute(sa.insert(tables.objects).values(embryo_id=its_id, state="stored"), rows)


def _copy_cohort(connection: sa.Connection, cohort_id: int, copies: int) -> None:
    its = sa.select(tables.members.c.embryo_id).where(tables.members.c.cohort_id == cohort_id)
    originals = {
        tables.cohorts: tables.cohorts.c.id == cohort_id,
        tables.embryos: tables.embryos.c.id.in_(its),
    } | {
        table: table.c.embryo_id.in_(its)
        for table in (tables.members, tables.objects, tables.analyses, tables.reports)
    }
    found = {
        table: connection.execute(sa.select(table).where(test)).mappings().all()
        for table, test in originals.items()
    }
    steps = {"embryo_id": CYCLE, "cohort_id": 1}

    def copied(table: sa.Table, column: str, value: object, number: int) -> object:
        if value is not None and (column == "id" or column in steps):
            return value + number * steps.get(column, len(found[table]))
        if column in ("key", "uid", "fingerprint", "sop_instance_uid"):
            return f"{value}.{number}"
        if isinstance(value, datetime):
            return value - timedelta(hours=8 * number)
        if not isinstance(value, str):
            return value
        value = value.replace("Copied^Patient", NAMES[number % len(NAMES)])
        value = value.replace("COPIED", f"MRN-{number:05}")
        later = number * len(found[tables.objects])
        return re.sub(r'(?<="last_object":)\d+', lambda old: str(int(old[0]) + later), value)

    for number in range(1, copies + 1):
        for table, rows in found.items():
            batch = [{c: copied(table, c, v, number) for c, v in row.items()} for row in rows]
            connection.execute(sa.insert(table), batch)
