"""A real recording as one H.264 object, analysed by the real models."""

import cv2
import numpy as np

from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.runner import Runner
from embryonode.domain.instance import StoredInstance
from embryonode.intake.assembly.grouping import assemble
from tests.intake.objects import context, fill, image, read, saved
from tests.intake.videos import h264


def test_a_video_is_staged_but_gives_times_only_with_capture_times(data, models_dir, tmp_path):
    """AA83-7's published t2 is 25.7 h, at its run 98. Runs are 15 minutes apart."""
    folder = data / "nantes/sequences/AA83-7"
    frames = [cv2.imread(str(*folder.glob(f"*RUN{run}.jpeg")), 0) for run in range(86, 114, 4)]
    runner = Runner(load_plugins(), models_dir)

    def findings(name, video, **timing):
        fill(video, AcquisitionContextSequence=context(hours=22.7), **timing)
        record = assemble([StoredInstance(read(video), saved(video, tmp_path / name), name)])
        analysis = runner.analyse(record, only=["staging"])
        return analysis.finding("stage"), analysis.finding("t2")

    uncompressed, _ = findings("plain", image(pixels=np.stack(frames)), FrameTime=40)
    stage, t2 = findings("played", h264(frames))
    assert (stage.value, stage.at_hours, t2.value) == (uncompressed.value, None, None)
    assert "2-cell" in (stage.value, *stage.alternatives)
    assert "no hours post insemination" in t2.withheld
    _, t2 = findings("timed", h264(frames), FrameTimeVector=[0] + [3_600_000] * 6)
    assert abs(t2.value - 25.7) <= 1
