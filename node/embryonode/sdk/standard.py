"""The findings that every node knows. Their codes are stable: charts store them."""

from embryonode.sdk.findings import Choice, FindingDefinition, Frozen

STAGE = FindingDefinition(
    code="stage",
    meaning="Developmental stage",
    dicom_code="STAGE",
    choices=(
        Choice(value="empty", meaning="Empty well", dicom_code="EMPTY"),
        Choice(value="1-cell", meaning="1 cell", dicom_code="CELLS-1"),
        Choice(value="2-cell", meaning="2 cells", dicom_code="CELLS-2"),
        Choice(value="3-cell", meaning="3 cells", dicom_code="CELLS-3"),
        Choice(value="4-cell", meaning="4 cells", dicom_code="CELLS-4"),
        Choice(value="5-7-cell", meaning="5 to 7 cells", dicom_code="CELLS-5-7"),
        Choice(value="8+-cell", meaning="8 or more cells", dicom_code="CELLS-8-UP"),
        Choice(value="morula", meaning="Morula", dicom_code="MORULA"),
        Choice(value="early-blastocyst", meaning="Early blastocyst", dicom_code="EARLY-BLAST"),
        Choice(value="blastocyst", meaning="Blastocyst", dicom_code="BLASTOCYST"),
    ),
)


def _hours(code: str, meaning: str) -> FindingDefinition:
    return FindingDefinition(code=code, meaning=meaning, dicom_code=code.upper(), unit="h")


EVENT_TIMES = (
    _hours("t2", "Time to 2 cells (t2)"),
    _hours("t3", "Time to 3 cells (t3)"),
    _hours("t4", "Time to 4 cells (t4)"),
    _hours("t5", "Time to 5 cells (t5)"),
    _hours("t8", "Time to 8 cells (t8)"),
    _hours("tM", "Time to morula (tM)"),
    _hours("tSB", "Time to start of blastulation (tSB)"),
    _hours("tB", "Time to full blastocyst (tB)"),
    _hours("tEB", "Time to expanded blastocyst (tEB)"),
)
"""Hours post insemination, in the order of development."""

DURATIONS = (
    _hours("cc2", "Second cell cycle (cc2 = t3 - t2)"),
    _hours("s2", "Second synchrony (s2 = t4 - t3)"),
)

SIZES = (
    FindingDefinition(
        code="diameter", meaning="Embryo diameter, zona excluded", dicom_code="DIAMETER", unit="um"
    ),
    FindingDefinition(
        code="area", meaning="Embryo area, zona excluded", dicom_code="AREA", unit="um2"
    ),
)

FLAGS = (
    FindingDefinition(
        code="direct-cleavage",
        meaning="Direct cleavage",
        dicom_code="DIRECT-CLEAVAGE",
        choices=(
            Choice(value="1-to-3", meaning="From 1 cell straight to 3", dicom_code="DC-1-TO-3"),
            Choice(value="rapid", meaning="From 2 cells to 3 in under 5 h", dicom_code="DC-RAPID"),
        ),
    ),
    FindingDefinition(
        code="stage-reversal",
        meaning="Stage runs backwards in the recording",
        dicom_code="STAGE-REVERSAL",
        choices=(Choice(value="seen", meaning="Seen", dicom_code="SEEN"),),
    ),
    FindingDefinition(
        code="implausible-timing",
        meaning="Development too fast to be true",
        dicom_code="IMPLAUSIBLE",
        choices=(
            Choice(
                value="jump", meaning="From cleavage to a cavity at once", dicom_code="IMPL-JUMP"
            ),
            Choice(value="age", meaning="A blastocyst before 60 h", dicom_code="IMPL-AGE"),
        ),
    ),
    FindingDefinition(
        code="well-emptied",
        meaning="Time of the first image of the emptied well",
        dicom_code="WELL-EMPTIED",
        unit="h",
    ),
)
"""Present only when raised. A missing flag does not say that the event was excluded."""


def _graded(code: str, meaning: str, short: str, grades: dict[str | int, str]) -> FindingDefinition:
    choices = (
        Choice(value=value, meaning=words, dicom_code=f"{short}-{value}".upper())
        for value, words in grades.items()
    )
    return FindingDefinition(code=code, meaning=meaning, dicom_code=short, choices=tuple(choices))


_EXPANSIONS: dict[str | int, str] = {
    1: "1, early blastocyst",
    2: "2, cavity of half the volume or more",
    3: "3, full blastocyst",
    4: "4, expanded blastocyst",
    5: "5, hatching",
    6: "6, hatched",
}
_SCALE = "ABCD"
"""D is degenerate or absent (Istanbul 2025). Only a person gives it."""
_WRITTEN = ["1", "2", *(f"{n}{icm}{te}" for n in "3456" for icm in _SCALE for te in _SCALE)]

GRADES = (
    _graded("gardner", "Gardner grade", "GARDNER", {grade: grade for grade in _WRITTEN}),
    _graded("gardner-expansion", "Gardner expansion", "EXPANSION", _EXPANSIONS),
    _graded("gardner-icm", "Gardner inner cell mass", "ICM", {each: each for each in _SCALE}),
    _graded("gardner-te", "Gardner trophectoderm", "TE", {each: each for each in _SCALE}),
    _graded("quality", "Blastocyst quality", "QUALITY", {"good": "Good", "poor": "Poor"}),
    _graded(
        "video-grade",
        "Grade of development",
        "VIDEO-GRADE",
        {"good": "Good", "fair": "Fair", "poor": "Poor"},
    ),
    FindingDefinition(
        code="blastocyst-probability",
        meaning="Probability of blastulation by the end of day 6",
        dicom_code="P-BLASTOCYST",
        unit="1",
    ),
)
GARDNER_PARTS = ("gardner-expansion", "gardner-icm", "gardner-te")
"""In the order in which a grade such as 4AB is written."""

STANDARD_FINDINGS = (STAGE, *EVENT_TIMES, *DURATIONS, *SIZES, *FLAGS, *GRADES)


class Phase(Frozen):
    """The span between one timed event and the next."""

    name: str
    stage: str
    begins: str | None
    """The code of the event that opens it."""


PHASES = (
    Phase(name="1-cell", stage="1-cell", begins=None),
    Phase(name="2-cell", stage="2-cell", begins="t2"),
    Phase(name="3-cell", stage="3-cell", begins="t3"),
    Phase(name="4-cell", stage="4-cell", begins="t4"),
    Phase(name="5-7-cell", stage="5-7-cell", begins="t5"),
    Phase(name="8+-cell", stage="8+-cell", begins="t8"),
    Phase(name="morula", stage="morula", begins="tM"),
    Phase(name="early-blastocyst", stage="early-blastocyst", begins="tSB"),
    Phase(name="full-blastocyst", stage="blastocyst", begins="tB"),
    Phase(name="expanded-blastocyst", stage="blastocyst", begins="tEB"),
)
"""The stages of an embryo in order, with `blastocyst` parted at tEB."""
