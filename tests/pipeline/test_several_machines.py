"""An intake and two workers, each a process of its own, on one PostgreSQL and one folder."""

import signal
from contextlib import ExitStack

import pytest

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.node import running_node
from embryonode.store.folder import visit
from embryonode.store.running.overview import overview
from tests.peers.orthanc import running_orthanc
from tests.peers.postgres import running_postgres
from tests.peers.waiting import wait_for
from tests.pipeline.images import image, send
from tests.pipeline.lives import Life


def test_work_outlives_a_worker_killed_mid_job_and_a_restart_of_postgresql(tmp_path, models_dir):
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        orthanc = stack.enter_context(running_orthanc(tmp_path / "orthanc"))
        orthanc.add_modality("EMBRYONODE")
        pacs = {"ae_title": "ORTHANC", "host": "127.0.0.1", "port": orthanc.dicom_port}
        settings = {
            "data_dir": tmp_path / "shared",
            "database_url": postgres.new_database(),
            "models_dir": models_dir,
            "dicom": {"port": 0, "quiet_seconds": 0},
            "cohort": {"quiet_seconds": 86400},  # A slow run would count a summary too.
            "destinations": [{"name": "pacs", "kind": "dicom", **pacs}],
        }
        place = Config(**settings).place
        intake, *workers = [
            stack.enter_context(Life(settings, tmp_path / f"{role}{number}", [role]))
            for number, role in enumerate(["intake", "worker", "worker"])
        ]
        for each in workers:
            each.port()

        def delivered(count):
            wait_for(lambda: overview(place).deliveries["delivered"] == count, "reports", 120)

        def analysing():
            return [each for each in workers if (each.folder / "began").exists()]

        send(intake.port(), [image("hang")])
        [doomed] = wait_for(analysing, "a worker to begin", 120)
        [survivor] = set(workers) - {doomed}
        (survivor.folder / "mended").touch()
        send(intake.port(), [image(name) for name in "ABC"])
        doomed.signal(signal.SIGKILL)
        delivered(4)
        with visit(place) as store:
            assert sorted(each.roles for each in store.nodes.alive()) == [("intake",), ("worker",)]

        postgres.stop()
        with pytest.raises(AssertionError, match="A700"):
            send(intake.port(), [image("D")])
        postgres.start()
        send(intake.port(), [image("D")])
        delivered(5)
        assert (overview(place).reports, len(orthanc.instances(Modality="SR"))) == (5, 5)

        survivor.signal(signal.SIGTERM, children_too=False)
        survivor.process.join(60)
        assert survivor.process.exitcode == 0, survivor.log


def test_roles_are_refused_on_sqlite(tmp_path):
    alone = running_node(Config(data_dir=tmp_path), ["worker"])
    with pytest.raises(EmbryonodeError, match="only over PostgreSQL"), alone:
        pass
