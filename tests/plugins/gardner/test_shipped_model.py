"""The bundled model, through the node, with the stage scripted."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.sdk import Finding, hookimpl
from embryonode.simulator import Simulation
from embryonode_plugins import gardner


@pytest.fixture(scope="module")
def analyse(models_dir):
    stager = SimpleNamespace(name="stager", version="1", needs=(), provides=("stage", "tB"))
    stager.analyse = lambda embryo: [Finding(code="stage", value="blastocyst")]
    staging = SimpleNamespace(register_analysers=hookimpl(lambda: [stager]))
    runner = Runner(plugins_from({"stager": staging, "gardner": gardner}), models_dir)

    def run(*paths):
        planes = tuple(Image(path=path, name=path.name, fingerprint=str(path)) for path in paths)
        specimen, stacks = Specimen(uid="", identifier=""), (FocalStack(planes=planes),)
        analysis = runner.analyse(EmbryoRecord(specimen=specimen, stacks=stacks))
        assert [each.failure for each in analysis.plugins] == [None, None]
        return {finding.code: finding for finding in analysis.findings}, analysis.plugins[1].limits

    return run


def test_an_unseen_simulated_blastocyst_is_graded_and_its_icm_outlined(analyse, tmp_path):
    simulation = Simulation(1)
    exposure = simulation.expose(simulation.times["tEB"] + 6, range(-45, 46, 15))
    for index, plane in enumerate(exposure.planes):
        cv2.imwrite(str(tmp_path / f"{index}.png"), plane)
    findings, [limit] = analyse(*sorted(tmp_path.iterdir()))
    truth = f"4{simulation.development.icm_grade}{simulation.development.te_grade}"
    assert truth in (findings["gardner"].value, *findings["gardner"].alternatives)
    x, y = np.mean(findings["gardner-icm"].outline, axis=0).astype(int)
    assert exposure.icm[y, x]
    assert "expansion 5 and 6" in limit
    assert "ICM C" in limit


def test_other_microscopes_get_an_expansion_and_no_sure_letter(analyse, data):
    stack = sorted((data / "stork/test").glob("good_23765483_*"))
    stills = [data / "kromp/images/0002_02.png", sorted((data / "stork-v").iterdir())[-1]]
    for planes in (stack, *([still] for still in stills)):
        findings, _ = analyse(*planes)
        assert findings["gardner-expansion"].value
        letters = [findings[code] for code in ("gardner-icm", "gardner-te") if code in findings]
        assert all(letter.withheld or letter.alternatives for letter in letters)
