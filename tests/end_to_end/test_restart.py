"""`serve` with the real models, killed while it receives and while it delivers."""

import socket
import subprocess
from contextlib import suppress

from embryonode.transport.dimse import AssociationError
from tests.end_to_end.commands import (
    EMBRYONODE,
    PATIENT_ID,
    charted,
    destinations,
    run,
    serving,
    value,
    write_config,
)
from tests.peers.waiting import wait_for
from tests.pipeline.images import acknowledged


def test_nothing_is_lost_or_doubled_by_kill_9_and_late_images_supersede(
    tmp_path, data, models_dir, orthanc, medplum
):
    run(
        *("convert", data / "nantes/sequences/AA83-7", "--out", tmp_path / "converted"),
        *("--patient-id", PATIENT_ID, "--embryo-id", "E7"),
        *("--start-hours", 1.4, "--interval-minutes", 15),
    )
    every_two_hours = sorted((tmp_path / "converted").iterdir())[::8]
    early, late = every_two_hours[:10], every_two_hours[10:17]  # Until 19 h, and until 33 h.
    pacs, ehr = destinations(orthanc, medplum)

    config = write_config(tmp_path, models_dir, pacs, ehr, quiet_seconds=3)
    with serving(config) as node:
        second = subprocess.run([EMBRYONODE, "serve", "--config", config], capture_output=True)
        assert (second.returncode, b"Another node is running" in second.stderr) == (1, True)
        confirmed = 0
        with suppress(AssociationError):
            for confirmed, _ in enumerate(acknowledged(node.port, early), start=1):
                if confirmed == 6:
                    node.process.kill()
    assert node.status().instances >= confirmed >= 6
    assert node.status().reports == 0

    with socket.create_server(("127.0.0.1", 0)) as stalled:
        stalled.settimeout(90)
        write_config(tmp_path, models_dir, pacs | {"port": stalled.getsockname()[1]}, ehr)
        with serving(config) as node, stalled.accept()[0]:
            wait_for(lambda: node.status().deliveries["delivered"] == 2, "the other deliveries")
            node.process.kill()
    assert (node.status().deliveries["pending"], orthanc.instances()) == (1, [])
    [first_stage] = charted(medplum, "E7")["stage"]

    with serving(write_config(tmp_path, models_dir, pacs, ehr)) as node:
        assert (node.settled().reports, node.status().deliveries["delivered"]) == (1, 3)
        [first] = orthanc.instances(Modality="SR")
        assert list(acknowledged(node.port, early + late)) == early + late
        assert (node.settled().reports, node.status().instances) == (2, len(early + late))
    [second] = set(orthanc.instances(Modality="SR")) - {first}
    [study] = orthanc.dataset(second).PredecessorDocumentsSequence
    [named] = study.ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert named.ReferencedSOPInstanceUID == orthanc.dataset(first).SOPInstanceUID
    [stage] = charted(medplum, "E7")["stage"]
    assert stage["id"] == first_stage["id"]
    assert value(stage) != value(first_stage)
    assert len(medplum.search("DiagnosticReport")) == 1
