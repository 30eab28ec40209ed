"""An H.264 object from its sender to the embryologist's screen."""

import cv2
import numpy as np
import pytest
from pydicom import uid

from embryonode.intake.listener import Listener
from tests.imaging.videos import number_in, numbered
from tests.intake.objects import context, dcmtk, saved, specimen
from tests.intake.videos import h264
from tests.peers.orthanc import running_orthanc


def recording(name, syntax, fragments):
    return h264(
        [numbered(each) for each in range(20)],
        syntax=syntax,
        fragments=fragments,
        SpecimenDescriptionSequence=specimen(name),
        AcquisitionContextSequence=context(hours=20),
        FrameTimeVector=[0] + [3_600_000] * 19,
    )


@pytest.fixture
def port(stages):
    listener = Listener("EMBRYONODE", "127.0.0.1", 0, stages.receiving.receive)
    listener.start()
    yield listener.port
    listener.stop()


def test_a_video_from_dcmtk_or_orthanc_is_reported_and_shown(stages, port, log_in, tmp_path):
    direct = saved(recording("E1", uid.MPEG4HP41, 1), tmp_path / "direct.dcm")
    dcmtk("storescu", "-R", "--propose-mpeg4", "-aec", "EMBRYONODE", "127.0.0.1", port, direct)
    with running_orthanc(tmp_path / "orthanc") as orthanc:
        orthanc.add_modality("EMBRYONODE", port)
        orthanc.upload(saved(recording("E2", uid.MPEG4HP422D, 5), tmp_path / "archived.dcm"))
        orthanc.forward("EMBRYONODE", orthanc.instances())
    assert stages.run().embryos["reported"] == 2

    client = log_in("viewer")
    for embryo in (1, 2):
        frames = client.get(f"/api/embryos/{embryo}/recording").json()["frames"]
        assert [each["hours"] for each in frames] == list(range(20, 40))
        for number in (19, 3):
            jpeg = client.get(f"/api/embryos/{embryo}/images/{frames[number]['key']}/0").content
            assert number_in(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0)) == number
