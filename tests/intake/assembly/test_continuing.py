from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode.domain.embryo import DicomReference, Patient, Specimen, Study
from embryonode.domain.instance import Frame, Instance, StoredInstance
from embryonode.intake.assembly.continuing import continued, opened, outlined
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.refusals import HeldError
from embryonode.sdk import Facts

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
ALMA = Patient(id="7", name="Testerson^Alma")


def frame(run, offset=0.0, *, minutes=None, clocks="both"):
    minutes = 10 * (run or 0) if minutes is None else minutes
    return Frame(
        run=run,
        hours_post_insemination=minutes / 60 if clocks in ("both", "hours") else None,
        acquired_at=START + timedelta(minutes=minutes) if clocks in ("both", "time") else None,
        focal_offset_um=offset,
    )


def stored(number, *frames, uid=None, series="1", misfiled=False, about=None, **others):
    specimen = {"uid": "2", "identifier": "E1", "patient": ALMA, "container": "A", "well": "1"}
    dicom = DicomReference(
        study=Study(uid="1"),
        series_uid=series,
        sop_class_uid="1",
        sop_instance_uid=f"{uid}.{number}",
    )
    instance = Instance(
        **{"embryo_key": "", "evidence": "label", "profile": "", "frames": frames} | others,
        specimen=Specimen(**specimen | (about or {})),
        dicom=dicom,
    )
    return StoredInstance(instance, Path(str(number)), str(number), number, misfiled)


def load_from(objects):
    return lambda numbers: [each for each in objects if each.number in numbers]


def continuing(old, new):
    return continued(outlined(old).outline, new, load_from(old))


ODDITIES = [
    {"about": {"patient": Patient(id="8")}},
    {"about": {"patient": Patient(id="7", name="TESTERSON^ALMA")}},
    {"about": {"patient": Patient(id="7", issuer="X")}},
    {"about": {"patient": None}},
    {"about": {"container": "B", "well": "2"}},
    {"about": {"well": "2"}},
    {"about": {"cycle": "3"}},
    {"about": {"inseminated_at": START}},
    {"about": {"inseminated_at": START - timedelta(hours=1)}},
    {"misfiled": True},
    {"series": "2"},
    {"route": "research"},
    {"doubt": "Look at it."},
    {"evidence": "series"},
]


@st.composite
def arrivals(draw):
    """A recording that is mostly in order and mostly sound, so that both paths are taken."""
    clocks = draw(st.sampled_from(["both", "both", "hours", "time", "none"]))
    usual = draw(st.sampled_from([{}, {}, {"evidence": "series"}]))
    is_counted, spacing = draw(st.booleans()), draw(st.sampled_from([1.5, 10]))
    rarely, objects = st.integers(0, 11).map(lambda n: n == 5), []
    for at in range(draw(st.integers(2, 14))):
        number, uid = at + 1, draw(st.integers(1, 9))
        if at and draw(rarely):
            facts = {"facts": Facts(pronuclei=draw(st.integers(1, 3)))}
            entered_at = START + timedelta(hours=draw(st.integers(0, 2)))
            objects.append(stored(number, uid=uid, about=facts, entered_at=entered_at))
            continue
        point = draw(st.integers(0, 7)) if draw(rarely) else at // 2
        run = draw(st.none() | st.integers(0, 7)) if draw(rarely) else point if is_counted else None
        minutes = point * spacing + (draw(st.sampled_from([1, 3, 12])) if draw(rarely) else 0)
        its = draw(st.sampled_from(["both", "hours", "time"])) if draw(rarely) else clocks
        frames = [frame(run, at % 2 * 15, minutes=minutes, clocks=its)]
        if draw(rarely):
            later = draw(st.integers(0, 1))
            run = run if run is None else run + later
            frames.append(frame(run, 30, minutes=minutes + later * spacing, clocks=its))
        odd = draw(st.sampled_from(ODDITIES)) if draw(rarely) else {}
        objects.append(stored(number, *frames, uid=uid, **usual | odd))
    return objects


@settings(max_examples=300, derandomize=True)
@given(arrivals())
def test_whatever_is_continued_is_what_assembling_everything_gives(objects):
    before = None
    for count in range(1, len(objects) + 1):
        so_far = objects[:count]
        try:
            whole = outlined(so_far)
        except HeldError:
            whole = None
        if before:
            old, new = so_far[: before.outline.last_object], so_far[before.outline.last_object :]
            if grown := continued(before.outline, new, load_from(old)):
                assert grown.after(before.record) == whole
        if whole:
            assert tuple(opened(each, so_far) for each in whole.outline.moments) == (
                whole.record.stacks
            )
        before = whole if whole and count % 3 else before


@pytest.mark.parametrize("clocks", ["both", "hours", "time"])
def test_a_new_stack_or_a_late_plane_needs_only_the_last_stacks(clocks):
    old = [stored(run + 1, frame(run, clocks=clocks)) for run in range(50)]
    for new in (frame(50, clocks=clocks), frame(49, 15, clocks=clocks)):
        grown = continuing(old, [stored(51, new)])
        assert len(grown.record.stacks) == 2
        assert grown.after(assemble(old)).record == assemble([*old, stored(51, new)])


BACKWARDS = Frame(run=3, hours_post_insemination=1, acquired_at=START)


@pytest.mark.parametrize(
    ("first", "new"),
    [
        ({}, stored(4, frame(3), about={"patient": Patient(id="8")})),
        ({"about": {"container": "B"}}, stored(4, frame(3), about={"container": "B", "well": "2"})),
        ({}, stored(4, frame(0, minutes=30))),
        ({}, stored(4, BACKWARDS)),
        ({"evidence": "series", "uid": 0}, stored(4, frame(None, minutes=30))),
    ],
    ids=["patient", "well", "run", "time", "series"],
)
def test_what_conflicts_with_an_early_image_is_not_continued(first, new):
    old = [stored(1, frame(0), **first), stored(2, frame(1)), stored(3, frame(2))]
    with pytest.raises(HeldError):
        assemble([*old, new])
    assert continuing(old, [new]) is None
