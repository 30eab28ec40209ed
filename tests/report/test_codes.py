import json
import re

from fhir.resources.R4B.codesystem import CodeSystem

from embryonode.report import codes
from embryonode.report.fhir.addresses import RESULT_SYSTEM, UNFINISHED_SYSTEM, VERSION_SYSTEM
from embryonode.report.fhir.bundle import bundle
from embryonode.report.fhir.code_system import PUBLISHED, published_codes
from tests.report.samples import FULL_RECORDING, analysis_of, report_of
from tests.report.signatures import ENTRIES, graded, signed
from tests.report.summaries import summary_of
from tests.requirements import ROOT


def test_the_systems_and_terms_that_charts_store_are_those_in_the_manual():
    quoted = set(re.findall("`(.+?)`", (ROOT / "docs/reference/reports.md").read_text("utf-8")))
    terms = {each.code for each in codes.TERMS}
    assert {each for each in quoted if each.startswith("en:")} == terms
    systems = {codes.DICOM_SCHEME, codes.SCHEME_UID, codes.FHIR_SYSTEM, codes.HL7_SYSTEM}
    assert systems | {RESULT_SYSTEM, VERSION_SYSTEM, UNFINISHED_SYSTEM} <= quoted


def test_the_published_code_system_passes_three_validators_and_has_each_code_once(medplum):
    system = json.loads(PUBLISHED.read_bytes())
    CodeSystem.model_validate(system)
    assert medplum.faults(system) == []
    assert len(published_codes()) == len(system["concept"])


def test_the_published_code_system_has_every_code_that_the_node_itself_sends():
    documents = report_of(analysis_of(FULL_RECORDING)), signed(graded(), ENTRIES), summary_of()
    sent = json.dumps([bundle(each) for each in documents])
    used = set(re.findall(f'"{codes.FHIR_SYSTEM}", "code": "(.+?)"', sent))
    assert {"stage:blastocyst", "tSB", "en:rank", "en:removed"} < used < published_codes()
