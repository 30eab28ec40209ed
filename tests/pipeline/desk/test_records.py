from random import Random

import pytest

from embryonode.intake.assembly.grouping import assemble
from embryonode.pipeline.desk import records
from embryonode.store.received import holdings
from tests.pipeline.images import LONG_AGO, entries, image


@pytest.mark.parametrize("seed", range(3))
def test_a_record_that_has_grown_is_the_one_that_assembling_would_give(lab, seed):
    random = Random(seed)
    arrivals = [image("E1", hours) for hours in (30, 31, 31.01, 32, 33, 34)]
    for other in (image("E1", 20), entries("E1", LONG_AGO, pronuclei=2)):
        arrivals.insert(random.randrange(1, len(arrivals)), other)
    for each in arrivals:
        lab.receive(each)
        if random.random() < 0.7:
            assert lab.desk.case(1).record == assemble(lab.desk.objects(1))


def test_only_the_new_stack_of_a_recording_is_read_and_the_oldest_record_is_dropped(
    lab, monkeypatch
):
    read, in_use = [], holdings.in_use

    def counted(*arguments, **keywords):
        read.append(len(found := in_use(*arguments, **keywords)))
        return found

    monkeypatch.setattr(holdings, "in_use", counted)
    monkeypatch.setattr(records, "KEPT_IMAGES", 4)
    kept, last = records.Records(lab.store), 0
    for name, embryo_id, hours in (("E1", 1, (30, 31, 32)), ("E1", 1, (33,)), ("E2", 2, (30,))):
        lab.photograph(name, *hours)
        last += len(hours)
        assert kept.get(embryo_id, 0, last) is kept.get(embryo_id, 0, last)
    assert len(kept.get(1, 0, 4).stacks) == 4
    assert read == [3, 1, 1, 4]
