from pathlib import Path

import pytest

from embryonode.sdk.training import Dataset, EmbryonodeError, Example
from embryonode_plugins.blastocyst.training.courses import courses_of
from embryonode_plugins.blastocyst.training.material import paper_hours


def of_timeline(*examples, **frames):
    [course] = courses_of(Dataset(list(examples), {"AB1-2": frames}))
    return course


def of_rows(*rows):
    examples = [Example((Path(f"{h}.jpg"),), "lab", "e1", labels=said, hours=h) for h, said in rows]
    return courses_of(Dataset(examples))


@pytest.mark.parametrize(
    ("frames", "paper", "outcome"),
    [
        ({"t8": 220, "end": 280}, False, None),
        ({"t8": 220, "end": 470}, False, False),
        ({"tSB": 400, "end": 410}, True, True),
        ({"tEB": 470, "end": 480}, True, True),
        ({"tSB": 600, "end": 640}, True, False),
    ],
)
def test_a_short_recording_is_censored_though_the_paper_calls_it_a_failure(frames, paper, outcome):
    course = of_timeline(t2=104, **frames)
    assert (course.paper_label, course.outcome, course.group) == (paper, outcome, "nantes/AB1")


def test_a_timeline_is_scaled_by_its_t2_unless_it_has_hours_or_began_late():
    assert of_timeline(t2=78, tSB=300, end=330).cavity == pytest.approx(100)
    assert not of_timeline(t2=30, tSB=300, end=330).clocked
    own = [Example((Path(str(n)),), "nantes", "AB1-2", hours=20 + n / 4, frame=n) for n in (1, 9)]
    course = of_timeline(*own, t2=30, tSB=300, end=330)
    assert (course.cavity, course.clocked, course.is_composed) == (95, True, False)


def test_the_paper_takes_the_first_frame_one_a_day_and_the_last():
    assert paper_hours(of_timeline(t2=104, end=280)) == [0.25, 24.25, 48.25, 70]
    assert paper_hours(of_timeline(t2=104, end=700))[-2:] == [120.25, 175]


def test_a_manifest_gives_the_outcome_in_words_or_by_stages():
    assert of_rows((44, {"blastocyst": "No"}), (68, {}))[0].outcome is False
    assert of_rows((44, {"stage": "4"}), (116, {"stage": "tEB"}))[0].outcome is True
    assert of_rows((68, {"stage": "8"}), (116, {}))[0].outcome is None
    assert of_rows((None, {"blastocyst": "yes"})) == of_rows((68, {})) == []


@pytest.mark.parametrize("said", [{"blastocyst": "no"}, {"blastocyst": "maybe"}, {"stage": "big"}])
def test_a_wrong_or_conflicting_label_is_named(said):
    with pytest.raises(EmbryonodeError, match=next(iter(said.values()))):
        of_rows((44, {"blastocyst": "yes"}), (68, said))
