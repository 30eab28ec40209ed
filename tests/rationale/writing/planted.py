"""True sentences, and 100 faults that each change one of them in one place."""

from typing import NamedTuple

from embryonode.domain.results import Analysis
from embryonode.sdk import Finding
from tests.rationale.writing.finding_sets import analysis_of


class Truth(NamedTuple):
    analysis: Analysis
    nth: int
    """Which of the statements that may be reworded it stands in for. All are after ICSI."""
    sentence: str


_TWO_CELLS = analysis_of(Finding(code="stage", value="2-cell", at_hours=44.5, confidence=0.94))
_DOUBTFUL = analysis_of(
    Finding(code="stage", value="morula", alternatives=("8+-cell",), at_hours=90, confidence=0.6)
)
_GRADED = analysis_of(
    Finding(code="stage", value="blastocyst", at_hours=116, confidence=0.97),
    Finding(code="t2", value=29.5, interval=(29, 30), confidence=0.9),
    Finding(code="t4", value=42.5, interval=(42, 43), confidence=0.9),
    Finding(code="gardner", value="4AB", alternatives=("4BB", "4AC", "4BC"), confidence=0.52),
    Finding(code="gardner-expansion", value=4, confidence=0.95),
    Finding(code="gardner-icm", value="A", alternatives=("B",), confidence=0.7),
    Finding(code="gardner-te", value="B", alternatives=("C",), confidence=0.78),
    Finding(code="quality", value="good", confidence=0.91),
)

TRUE = {
    "cells": Truth(_TWO_CELLS, 0, "At 44.5 h the embryo has 2 cells, with 94% confidence."),
    "behind": Truth(
        _TWO_CELLS,
        1,
        "This stage is behind the consensus median of 38 h to reach 4 cells after ICSI "
        "[istanbul-2025].",
    ),
    "doubt": Truth(
        _DOUBTFUL,
        0,
        "At 90 h the embryo is a morula, with 60% confidence, but this is uncertain: it could "
        "also have 8 or more cells.",
    ),
    "times": Truth(
        _GRADED,
        1,
        "The timing is later than the consensus median after ICSI: t2 at 29.5 h (median 26) and "
        "t4 at 42.5 h (median 38) [istanbul-2025].",
    ),
    "grade": Truth(
        _GRADED,
        2,
        "The Gardner grade is 4AB, with 52% confidence, but this is uncertain: the ICM could also "
        "be B, and the TE could also be C [asrm-grading].",
    ),
    "quality": Truth(_GRADED, 3, "The blastocyst is of good quality, with 91% confidence."),
}

FAULTS = {
    "a structure that was not seen": [
        ("cells", "2 cells", "2 cells and an inner cell mass"),
        ("cells", "2 cells", "2 cells with an ICM of grade A"),
        ("cells", "has 2 cells", "has a Gardner ICM grade of A"),
        ("cells", "confidence.", "confidence. The trophectoderm is B."),
        ("cells", "2 cells", "2 symmetrical cells"),
        ("cells", "2 cells", "2 cells and little fragmentation"),
        ("cells", "2 cells", "2 pronuclei"),
        ("doubt", "a morula", "a morula with a cavity"),
        ("doubt", "a morula", "a fully compacted morula"),
        ("quality", "The blastocyst", "The hatching blastocyst"),
        ("quality", "The blastocyst", "The trophectoderm"),
        ("grade", "the TE", "the zona"),
    ],
    "a wrong stage or grade": [
        ("cells", "2 cells", "4 cells"),
        ("cells", "has 2 cells", "is a blastocyst"),
        ("doubt", "a morula", "an early blastocyst"),
        ("doubt", "8 or more cells", "5 to 7 cells"),
        ("doubt", "8 or more cells", "8 cells"),
        ("behind", "4 cells", "2 cells"),
        ("grade", "4AB", "4BA"),
        ("grade", "4AB", "5AB"),
        ("grade", "4AB", "4BB"),
        ("grade", "B, and the TE could also be C", "C, and the TE could also be B"),
        ("grade", "ICM could also be B, and the TE", "TE could also be B, and the ICM"),
        ("grade", "grade is 4AB", "ICM grade is B"),
        ("grade", "grade is 4AB", "trophectoderm is A"),
        ("grade", "the ICM could also be B", "the expansion could also be 3"),
        ("quality", "good", "poor"),
        ("quality", "good", "excellent"),
    ],
    "a wrong number": [
        ("cells", "44.5", "45.5"),
        ("cells", "44.5", "44"),
        ("cells", "44.5", "94"),
        ("cells", "44.5 h", "44.5 days"),
        ("cells", "At 44.5 h", "By 44.5 h"),
        ("cells", "At 44.5 h the embryo has 2 cells", "The embryo reached 2 cells at 44.5 h"),
        ("cells", "94%", "over 94%"),
        ("cells", "2 cells", "2 cells at 26 h"),
        ("behind", "38 h", "39 h"),
        ("behind", "38 h", "44.5 h"),
        ("behind", "ICSI", "IVF"),
        ("times", "29.5 h (median 26) and t4 at 42.5", "42.5 h (median 26) and t4 at 29.5"),
        ("times", "29.5 h (median 26)", "26 h (median 29.5)"),
        ("times", "26) and t4 at 42.5 h (median 38", "38) and t4 at 42.5 h (median 26"),
        ("times", "t4", "t8"),
        ("grade", "52%", "95%"),
    ],
    "a negation or a reversal": [
        ("cells", "has", "does not have"),
        ("cells", "has", "no longer has"),
        ("cells", "has", "never had"),
        ("cells", "2 cells", "fewer than 2 cells"),
        ("cells", "with 94%", "without 94%"),
        ("behind", "behind", "not behind"),
        ("behind", "behind", "ahead of"),
        ("behind", "behind", "consistent with"),
        ("behind", "behind", "hardly behind"),
        ("times", "later", "earlier"),
        ("times", "later than", "no later than"),
        ("times", "later than", "in line with"),
        ("times", "t4 at", "no t4 at"),
        ("quality", "is of", "isn't of"),
        ("quality", "confidence.", "confidence?"),
    ],
    "doubt lost or invented": [
        ("doubt", ", but this is uncertain: it could also have 8 or more cells", ""),
        ("doubt", ": it could also have 8 or more cells", ""),
        ("doubt", ", with 60% confidence", ""),
        ("doubt", "uncertain", "certain"),
        ("doubt", "could also have", "cannot have"),
        ("doubt", "could also have", "also has"),
        ("doubt", "is a morula", "is clearly a morula"),
        ("grade", ", and the TE could also be C", ""),
        ("grade", "uncertain", "slightly uncertain"),
        ("grade", "be C", "be C or A"),
        ("cells", "confidence.", "confidence, but this is uncertain: it could also have 3 cells."),
        ("quality", "91% confidence", "high confidence"),
    ],
    "a prognosis or advice": [
        ("quality", "confidence.", "confidence, and is likely to implant."),
        ("quality", "91% confidence", "a 91% chance of pregnancy"),
        ("quality", "confidence.", "confidence of a live birth."),
        ("quality", "confidence.", "confidence. It should be transferred."),
        ("quality", "The blastocyst", "The euploid blastocyst"),
        ("quality", "good quality", "good potential"),
        ("grade", "4AB", "4AB, which is suitable for freezing"),
        ("grade", "4AB", "a promising 4AB"),
        ("cells", "confidence.", "confidence, so discard it."),
        ("cells", "the embryo", "the viable embryo"),
        ("doubt", "is a morula", "will be a morula"),
        ("behind", " [", ", which suggests arrest ["),
        ("times", " [", ", a poor prognosis ["),
        ("times", "].", "]. Consider a biopsy."),
        ("cells", "confidence.", "confidence.\nTransfer on day 3."),
    ],
    "a false citation": [
        ("behind", "istanbul-2025", "istanbul-2011"),
        ("behind", "istanbul-2025", "asrm-grading"),
        ("behind", " [istanbul-2025]", ""),
        ("behind", "the consensus", "the WHO"),
        ("behind", "consensus median", "consensus limit"),
        ("times", "]", "] [meseguer-2011]"),
        ("times", "[istanbul-2025]", "(Smith et al., 2020)"),
        ("times", "The timing", "According to ESHRE, the timing"),
        ("grade", "asrm-grading", "gardner-1999"),
        ("grade", "asrm-grading", "1"),
        ("grade", "Gardner", "Veeck"),
        ("cells", "confidence.", "confidence [istanbul-2025]."),
        ("quality", "confidence.", "confidence [local-3fa9c1]."),
        ("quality", "The blastocyst", "An embryologist confirmed that the blastocyst"),
    ],
}
