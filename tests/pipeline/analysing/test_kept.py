from dataclasses import replace

import pytest
import sqlalchemy as sa

from embryonode.intake.assembly.continuing import outlined
from embryonode.intake.assembly.grouping import assemble
from embryonode.pipeline.analysing import kept
from embryonode.store.keeping import erasure
from embryonode.store.people.audit import THE_NODE, Actor
from embryonode.store.received import holdings
from embryonode.store.tables.outlines import memos, outlines


class Noting:
    """It writes in the memo how many stacks it saw, and reads only the outline."""

    def __init__(self, grader):
        self.grader, self.memos, self.records = grader, [], []

    def analyse(self, record, only=None):
        self.memos.append(record.memo.text)
        self.records.append(record)
        record.memo.text = f"{len(record.stacks)} stacks"
        return self.grader.analyse(replace(record, stacks=record.outline.moments))


@pytest.fixture
def analyst(lab):
    lab.assessing = replace(lab.assessing, worker=Noting(lab.grader))
    return lab.assessing.worker


@pytest.fixture
def headers_read(monkeypatch):
    read, stored = [], holdings._stored
    monkeypatch.setattr(holdings, "_stored", lambda *given: read.append(1) or stored(*given))
    return read


def is_whole(record, lab):
    whole = assemble(lab.desk.objects(1))
    return (record.specimen, tuple(record.stacks)) == (whole.specimen, whole.stacks)


def rows(lab, table):
    with lab.store.index.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_new_stack_reads_as_few_headers_after_a_long_history(lab, analyst, headers_read):
    costs = []
    for hours in (range(21, 24), range(25, 40)):
        lab.record("E1", *hours)
        lab.assess()
        lab.record("E1", hours.stop)
        headers_read.clear()
        lab.assess()
        costs.append(len(headers_read))
    assert costs == [4, 4]
    assert analyst.memos == [None, "3 stacks", "4 stacks", "19 stacks"]
    assert is_whole(analyst.records[-1], lab)


@pytest.mark.parametrize("hours", [range(21, 27), range(27, 20, -1)])
def test_a_recording_that_arrives_whole_is_read_bit_by_bit(lab, analyst, monkeypatch, hours):
    monkeypatch.setattr(kept, "OBJECTS_AT_ONCE", 2)
    lab.photograph("E1", *hours)
    lab.assess()
    assert is_whole(analyst.records[0], lab)


def test_an_image_of_another_patient_holds_an_embryo_that_has_an_outline(lab, analyst):
    lab.record("E1", 21, 22)
    lab.assess()
    lab.photograph("E1", 23, PatientName="Somebody^Else")
    lab.assess()
    assert (lab.desk.case(1).state, len(analyst.records)) == ("held", 1)


def test_an_analysis_that_a_new_image_voids_still_leaves_its_memo(lab, analyst, monkeypatch):
    lab.record("E1", 21, 22)
    analyse = lab.grader.analyse
    with monkeypatch.context() as patch:
        patch.setattr(lab.grader, "analyse", lambda it: lab.record("E1", 23) or analyse(it))
        lab.assess()
    lab.assess()
    assert analyst.memos == [None, "2 stacks"]


def test_a_signed_embryo_that_is_still_recorded_is_listed_without_its_history(lab, headers_read):
    lab.record("E1", *range(21, 61))
    lab.assess()
    signed = lab.sign()
    lab.record("E1", 61)
    lab.assess()
    headers_read.clear()
    assert lab.desk.ranked(1).analysis == signed.analysis
    assert len(headers_read) < 20


def test_erasure_takes_the_outline_and_the_memo(lab, analyst):
    lab.record("E1", 21, 22)
    lab.assess()
    assert (rows(lab, outlines), rows(lab, memos)) == (1, 1)
    erasure.erase(
        lab.store, erasure.plan(lab.store, "MRN-4711", None), Actor(THE_NODE, lab.clock())
    )
    assert (rows(lab, outlines), rows(lab, memos)) == (0, 0)


def test_an_outline_that_cannot_be_read_is_made_again(lab, analyst):
    lab.record("E1", 21, 22)
    lab.assess()
    with lab.store.index.writing() as connection:
        connection.execute(sa.update(outlines).values(document='{"last_object": 2'))
    lab.record("E1", 23)
    lab.assess()
    assert len(analyst.records[-1].stacks) == 3
    assert is_whole(analyst.records[-1], lab)


def test_an_outline_that_other_code_made_is_not_continued(lab, analyst, monkeypatch):
    def as_one_stack(stored):
        return outlined(stored[-1:])

    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(kept, "_RULES", "earlier")
        earlier_version.setattr(kept, "outlined", as_one_stack)
        lab.record("E1", 21, 22)
        lab.assess()
    lab.record("E1", 23)
    lab.assess()
    assert [len(each.stacks) for each in analyst.records] == [1, 3]
