import re

from embryonode.report import codes
from embryonode.report.fhir.addresses import RESULT_SYSTEM, VERSION_SYSTEM
from tests.requirements import ROOT


def test_the_systems_and_terms_that_charts_store_are_those_in_the_manual():
    quoted = set(re.findall("`(.+?)`", (ROOT / "docs/reports.md").read_text("utf-8")))
    named = (*vars(codes).values(), *codes.STANDINGS.values())
    terms = {each.code for each in named if isinstance(each, codes.Concept)}
    assert {each for each in quoted if each.startswith("en:")} == terms
    systems = {codes.DICOM_SCHEME, codes.SCHEME_UID, codes.FHIR_SYSTEM}
    assert systems | {RESULT_SYSTEM, VERSION_SYSTEM} <= quoted
