import pytest

from embryonode.domain.disagreements import disagreements
from tests.report.samples import analysis_of, found


def count(one, other):
    findings = [found(*one[:2], plugin="a", **one[2]), found(*other[:2], plugin="b", **other[2])]
    return len(list(disagreements(analysis_of(findings))))


DAY_5, DAY_6, DAY_7 = ({"at_hours": hours} for hours in (116, 140, 150))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("stage", "morula", {"alternatives": ("8+-cell",)}), ("gardner-expansion", 4, {})),
        (("stage", "4-cell", {}), ("quality", "good", {})),
        (("stage", "early-blastocyst", DAY_5), ("gardner-expansion", 4, DAY_5)),
        (("stage", "blastocyst", {}), ("gardner-expansion", 1, {})),
        (("stage", "blastocyst", DAY_6), ("blastocyst-probability", 0.0, {})),
        (("stage", "morula", DAY_7), ("blastocyst-probability", 0.9, {})),
        (("quality", "good", {}), ("video-grade", "poor", {})),
        (("quality", "poor", {}), ("gardner", "4AA", {"alternatives": ("4AB",)})),
        (("video-grade", "good", {}), ("gardner-te", "C", {})),
    ],
)
def test_findings_that_cannot_both_be_right_are_flagged(one, other):
    assert count(one, other) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            ("stage", "morula", {"alternatives": ("early-blastocyst",)}),
            ("gardner-expansion", 1, {}),
        ),
        (("stage", "blastocyst", DAY_6), ("gardner-expansion", 2, DAY_5)),
        (("stage", "blastocyst", DAY_7), ("blastocyst-probability", 0.1, {})),
        (("stage", "morula", DAY_5), ("blastocyst-probability", 0.9, {})),
        (("stage", "morula", {}), ("gardner-expansion", None, {"withheld": "No."})),
        (("quality", "good", {}), ("video-grade", "fair", {})),
        (("quality", "poor", {}), ("gardner", "4AA", {"alternatives": ("4BB",)})),
    ],
)
def test_findings_that_can_both_be_right_are_not(one, other):
    assert count(one, other) == 0
