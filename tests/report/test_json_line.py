import json

from embryonode.report.json_line import json_line
from tests.report.samples import BROKEN, MODEL, RATIONALE, STAGING, analysis_of, specimen_of


def test_one_line_holds_the_whole_result_and_not_the_patient():
    analysis = analysis_of(plugins=(STAGING, BROKEN), skipped=["RUN7.jpg"])
    line = json_line("well\n7", analysis, RATIONALE, specimen_of(simulated=True))
    result = json.loads(line)
    assert len(line.splitlines()) == 1
    assert "4711" not in line
    assert result["source"] == "well\n7"
    assert result["findings"][1] == {
        "code": "t2",
        "value": 25.8,
        "unit": "h",
        "at_hours": None,
        "interval": [25.5, 26.0],
        "confidence": 0.9,
        "alternatives": [],
        "withheld": None,
        "evidence": [1, 0],
        "weights": [],
        "outline": [],
        "evidence_map": None,
        "note": None,
        "plugin": "staging",
    }
    assert result["findings"][0]["alternatives"] == ["3-cell"]
    assert result["findings"][2]["value"] is None
    assert result["findings"][2]["withheld"] == "The pixel size is unknown."
    assert result["rationale"]["written_by"] == RATIONALE.written_by
    assert result["rationale"]["citations"] == [{"id": "istanbul", "source": "Ahlström A, et al."}]
    assert result["plugins"][0]["models"][0]["sha256"] == MODEL.sha256
    assert result["plugins"][1]["failure"] == BROKEN.failure
    assert result["skipped"] == [{"name": "RUN7.jpg", "reason": "cut short"}]
    assert result["simulated"] is True
    assert "research use, not reviewed" in result["notice"]
