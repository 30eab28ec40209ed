"""Five days of an incubator's feed, on a clock that jumps from one image to the next."""

from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise

from embryonode.config import Config
from embryonode.delivery.destinations import open_destination
from embryonode.pipeline.node import running_node
from embryonode.store.running.overview import overview
from tests.end_to_end.commands import chart_versions, charted, destinations, value
from tests.peers.waiting import wait_for
from tests.pipeline.images import LONG_AGO, image, send
from tests.pipeline.scripted import ScriptedRunner
from tests.pipeline.travel import TravellingClock


def test_five_days_give_a_version_a_day_and_one_current_value(
    tmp_path, models_dir, orthanc, medplum
):
    config = Config(
        data_dir=tmp_path / "var",
        models_dir=models_dir,
        dicom={"port": 0, "quiet_seconds": 60},
        destinations=destinations(orthanc, medplum),
    )
    clock, released = TravellingClock(), {}

    def settled(*states):
        status = overview(config.place)
        return any(status.embryos[each] for each in states) and not status.deliveries["pending"]

    with running_node(config, make_runner=partial(ScriptedRunner, tmp_path), clock=clock) as node:
        for hour in range(1, 121):
            clock.set(LONG_AGO + timedelta(hours=hour))
            every_ten_minutes = [image(hours=hour - sixth / 6) for sixth in range(5, -1, -1)]
            send(node.port, every_ten_minutes)
            clock.advance(seconds=60)
            wait_for(partial(settled, "live", "reported"), f"the analysis at {hour} h")
            if report := node.store.reports.latest(1):
                released.setdefault(report.version, report)
        assert value(charted(medplum, "E1")["stage"][0]) == "blastocyst"
        clock.advance(hours=2)
        wait_for(partial(settled, "reported"), "the end of the recording")
        reports = [*released.values(), node.store.reports.latest(1)]

    assert overview(config.place).instances == 720
    hours = [report.newest_stack.hours_post_insemination for report in reports]
    assert hours == [20, 44, 68, 92, 116, 120]
    in_pacs = {
        sr.SOPInstanceUID: sr for sr in map(orthanc.dataset, orthanc.instances(Modality="SR"))
    }
    assert set(in_pacs) == {report.uid for report in reports}
    for earlier, later in pairwise(reports):
        [study] = in_pacs[later.uid].PredecessorDocumentsSequence
        [named] = study.ReferencedSeriesSequence[0].ReferencedSOPSequence
        assert named.ReferencedSOPInstanceUID == earlier.uid
    [stage] = charted(medplum, "E1")["stage"]
    assert datetime.fromisoformat(stage["effectiveDateTime"]) == LONG_AGO + timedelta(hours=120)
    assert len(medplum.search("DiagnosticReport")) == 1

    before = chart_versions(medplum)
    for settings in config.destinations:
        open_destination(settings, calling_ae="EMBRYONODE").deliver(reports[0])
    assert (chart_versions(medplum), len(orthanc.instances(Modality="SR"))) == (before, 6)
