from pathlib import Path

import pytest

from embryonode.sdk.training import EmbryonodeError, Example
from embryonode_plugins.video_grade.costem.recordings import gather


def rows(embryo="e1", grade="good", hours=range(16, 40), plane=0):
    labels = {"video-grade": grade} if grade else {}
    return [
        Example((Path(f"{embryo}-{h}-{plane}.png"),), "clinic", embryo, labels=labels, hours=h)
        for h in hours
    ]


def test_rows_of_one_hour_are_a_stack_and_one_grade_serves_the_embryo():
    examples = [*rows(grade=""), *rows(grade="Fair", hours=[18], plane=1), *rows("ungraded", "")]
    [recording], frames = gather(examples[::-1])
    assert recording.grade == "fair"
    assert [frame.hours for frame in frames] == [*range(16, 40, 2), 39]
    assert len(frames[recording.slots[1]].planes) == 2


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        (rows(grade="4AA"), "Use one of good, fair, poor"),
        (rows() + rows(grade="poor"), "graded both good and poor"),
        (rows() + rows(hours=[None]), "has no `hours`"),
        (rows(hours=[44, 68, 116]), "images for 3 of"),
        (rows(grade=""), "No recording has a grade"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_cause(examples, cause):
    with pytest.raises(EmbryonodeError, match=cause):
        gather(examples)
