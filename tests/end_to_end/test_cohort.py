"""A manifest's entries go by `convert` and Orthanc to the node, and its ranking to the chart."""

from functools import partial

from embryonode.config import Config
from embryonode.pipeline.node import running_node
from embryonode.store.running.overview import overview
from tests.end_to_end.commands import PATIENT_ID, charted, destinations, run
from tests.exports.folders import write
from tests.peers.waiting import wait_for
from tests.pipeline.scripted import ScriptedRunner
from tests.pipeline.travel import TravellingClock

WORKSHEET = "file,embryo,hours,PN,fate\na.jpg,E1,116,2PN,{}\nb.jpg,E2,92,,\nc.jpg,E3,116,3 PN,"


def test_a_worksheet_is_ranked_in_the_chart_and_a_later_one_supersedes_it_across_a_restart(
    tmp_path, models_dir, orthanc, medplum
):
    photographs, dicom = write(tmp_path / "dish", "a.jpg", "b.jpg", "c.jpg"), tmp_path / "dicom"
    config = Config(
        data_dir=tmp_path / "var",
        models_dir=models_dir,
        dicom={"port": 0, "quiet_seconds": 1},
        cohort={"quiet_seconds": 3600},
        destinations=destinations(orthanc, medplum),
    )
    clock, status = TravellingClock(), partial(overview, config.place)
    start = partial(
        running_node, config, make_runner=partial(ScriptedRunner, tmp_path), clock=clock
    )
    orthanc.add_modality("EMBRYONODE_SEND")

    def enter(fate, node, deliveries):
        (manifest := photographs / "worksheet.csv").write_text(WORKSHEET.format(fate))
        context = ("--patient-id", PATIENT_ID, "--cycle", "C1", "--manifest", manifest)
        run("convert", photographs, "--out", dicom, *context)
        run("send", dicom, "--ae-title", "ORTHANC", "--port", orthanc.dicom_port)
        orthanc.add_modality("EMBRYONODE", node.port)
        orthanc.forward("EMBRYONODE", orthanc.instances())
        wait_for(lambda: status().deliveries["delivered"] >= deliveries, "the reports", seconds=90)
        wait_for(lambda: status().embryos["reported"] == 3, "the last analysis")

    def ranks(version):
        clock.advance(hours=1)
        wait_for(lambda: status().summaries == version and not status().deliveries["pending"], "it")
        found = (charted(medplum, name)["en:rank"] for name in ("E1", "E2", "E3"))
        return [observation.get("valueInteger") for [observation] in found]

    with start() as node:
        enter("", node, deliveries=6)
        assert ranks(1) == [1, 2, None]
        enter("Transferred", node, deliveries=10)
    with start():
        assert ranks(2) == [None, 1, None]

    assert (status().instances, status().entries, status().quarantined) == (3, 3, 0)
    assert status().embryo_problems + status().delivery_problems + status().object_problems == ()
    assert len(orthanc.instances(Modality="SR", SeriesDescription="Cohort summary*")) == 2
    [summary] = medplum.search("DiagnosticReport", code="en:cohort")
    assert "The laboratory has transferred it." in summary["conclusion"]
    assert "Fertilisation was not checked" in summary["conclusion"]
