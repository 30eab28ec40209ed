import re
from types import ModuleType

import cv2
import numpy as np

from embryonode.analysis.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.exports.reading import Context, read_embryos
from tests.requirements import ROOT


def test_the_manuals_plugin_runs_as_printed(tmp_path, models_dir):
    module = ModuleType("brightness")
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S)[1],
        vars(module),
    )
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((50, 50), 90, np.uint8))
    [embryo] = read_embryos([tmp_path / "grey.png"], Context())
    [finding] = (
        Runner(plugins_from({"brightness": module}), models_dir).analyse(embryo.record).findings
    )
    assert (finding.value, finding.plugin) == (90, "brightness")
