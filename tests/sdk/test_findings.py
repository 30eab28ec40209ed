import subprocess
import sys

import pytest

from embryonode.sdk import STANDARD_FINDINGS, Finding, FindingDefinition


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"value": 1, "withheld": "Too dark."},
        {"withheld": "Too dark.", "confidence": 0.5},
        {"value": float("nan")},
        {"value": 1, "confidence": 1.2},
        {"value": "a", "alternatives": ["a"]},
        {"value": 5, "interval": (1, 2)},
    ],
)
def test_a_finding_that_contradicts_itself_is_refused(fields):
    with pytest.raises(ValueError, match="validation error"):
        Finding(code="t2", **fields)


def choices(*pairs):
    return [{"value": value, "meaning": "M", "dicom_code": code} for value, code in pairs]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"unit": "µm"}, "not UCUM"),
        ({"unit": "um per h"}, "not UCUM"),
        ({"unit": "1", "meaning": " "}, "blank"),
        ({"choices": choices(("", "A"), ("b", "B"))}, "blank"),
        ({"choices": choices(("a", "A"), ("b", "A"))}, "same `dicom_code`"),
        ({"choices": choices((1, "A"), ("1", "B"))}, "same `value`"),
    ],
)
def test_a_definition_that_dicom_or_fhir_could_not_carry_is_refused(fields, reason):
    with pytest.raises(ValueError, match=reason):
        FindingDefinition(**{"code": "x", "meaning": "X", "dicom_code": "X"} | fields)


def test_no_two_standard_concepts_share_a_dicom_code():
    codes = [c.dicom_code for each in STANDARD_FINDINGS for c in (each, *each.choices)]
    assert len(codes) == len(set(codes))


def test_the_sdk_and_the_built_in_plugins_load_without_heavy_libraries():
    script = (
        "import sys, embryonode_plugins.staging; "
        "print({'torch', 'monai', 'cv2', 'onnxruntime', 'pydicom'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
