"""An EmbryoScope's .pdb file, made up."""

import sqlite3
import zlib
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import cv2
import numpy as np

INSEMINATED = datetime.fromisoformat("2024-10-20 14:30")
PARIS = ZoneInfo("Europe/Paris")
SPRING, AUTUMN = datetime(2026, 3, 29, 1, tzinfo=UTC), datetime(2026, 10, 25, 1, tzinfo=UTC)


def days(shown):
    return (shown - datetime.fromisoformat("1899-12-30")) / timedelta(days=1)


def jpeg(*seed):
    noise = np.random.default_rng(zlib.crc32(repr(seed).encode()))
    return cv2.imencode(".jpg", noise.integers(0, 255, (16, 24), np.uint8))[1].tobytes()


def every_quarter_hour(runs):
    return {run: INSEMINATED + timedelta(hours=1 + run / 4) for run in runs}


def grow_pdb(path, times, wells=(1, 2), planes=(-15, 0, 15), *, began=INSEMINATED, has_runs=True):
    """`times` is what the clock showed at each run."""
    with closing(sqlite3.connect(path)) as database, database:
        if not database.execute("SELECT * FROM sqlite_master").fetchone():
            run = "Run" if has_runs else "Other"
            database.execute(f"CREATE TABLE IMAGES (Well, {run}, Focal, Time, Image)")
            database.execute("CREATE TABLE GENERAL (Type, Par, Val)")
            if began:
                fertilised = ("Slide", "Fertilization", str(days(began)))
                database.execute("INSERT INTO GENERAL VALUES (?, ?, ?)", fertilised)
        database.executemany(
            "INSERT INTO IMAGES VALUES (?, ?, ?, ?, ?)",
            [
                (well, run, plane, days(shown), jpeg(well, run, plane))
                for run, shown in times.items()
                for well in wells
                for plane in planes
            ],
        )
    return path


def recording(change, *, follows, minutes=20, before=7, runs=14):
    """When each run was, and what the clock showed."""
    true = [change + timedelta(minutes=minutes * (run - before) + 3) for run in range(runs)]
    zone = PARIS if follows else timezone(true[0].astimezone(PARIS).utcoffset())
    return true, [each.astimezone(zone).replace(tzinfo=None, fold=0) for each in true]
