import tomllib
from pathlib import Path

import pytest

from tests.requirements import ROOT

REPORTS = tomllib.loads(Path(__file__).with_name("field_reports.toml").read_text())["reports"]


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["failure"])
def test_each_failure_from_the_field_still_has_its_tests(report):
    assert report["tests"]
    for path, name in (each.split("::") for each in report["tests"]):
        assert f"\ndef {name}(" in (ROOT / path).read_text()
