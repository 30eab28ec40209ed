import numpy as np
import pytest

from embryonode.sdk.training import Run
from embryonode_plugins.blastocyst.training import cutoffs, protocol
from embryonode_plugins.blastocyst.training.sequences import Camera
from embryonode_plugins.blastocyst.training.settings import DEFAULT
from embryonode_plugins.stages import FIRST_WITH_CAVITY
from tests.plugins.blastocyst.training.populations import course, material

MATERIAL = material([course(n, arrest=np.inf if n % 3 else 48) for n in range(30)])


def patients_in(shots):
    lenders = {MATERIAL.groups[row] for shot in shots for row, _ in shot.days.values()}
    return lenders | {shot.course.group for shot in shots}


@pytest.mark.parametrize("study", [cutoffs, protocol])
def test_no_timeline_or_image_of_a_patient_is_both_learnt_and_scored(study, monkeypatch, tmp_path):
    sides = []

    def score(learnt, scored, _):
        sides.append((patients_in(learnt), patients_in(scored)))
        return [0.0] * len(scored)

    monkeypatch.setattr(study, "learn", lambda shots, *_, **__: shots)
    monkeypatch.setattr(study, "logits_of", score)
    study.cross_validate(MATERIAL, DEFAULT, Run(tmp_path))
    assert len(set().union(*(scored for _, scored in sides))) == 30
    assert not any(learnt & scored for learnt, scored in sides)


def test_a_composed_sequence_shows_its_timelines_stages_up_to_the_cutoff():
    embryo = MATERIAL.courses[1]
    shot = Camera(MATERIAL, MATERIAL.stages >= 0, 0).until(embryo, 4, gaps=False)
    shown = [MATERIAL.stages[row] for row, _ in shot.days.values()]
    assert shown == [embryo.stage_at(hours) for hours in (20, 44, 68, 92)]


def test_an_image_with_no_cavity_never_stands_in_for_a_blastocyst():
    camera = Camera(MATERIAL, MATERIAL.stages < FIRST_WITH_CAVITY, 0)
    assert camera.until(MATERIAL.courses[1], 3, gaps=False)
    assert camera.until(MATERIAL.courses[1], 6, gaps=False) is None


def test_a_censored_recording_is_neither_learnt_nor_scored():
    short, lendable = [course(1, end=70)], MATERIAL.stages >= 0
    assert cutoffs.lessons(MATERIAL, short, lendable, 0) == []
    assert cutoffs.questions(Camera(MATERIAL, lendable, 0), short) == []
