import subprocess
import sys

import pytest

from embryonode.sdk import STANDARD_FINDINGS, Finding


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


def test_no_two_standard_concepts_share_a_dicom_code():
    codes = [c.dicom_code for each in STANDARD_FINDINGS for c in (each, *each.choices)]
    assert len(codes) == len(set(codes))


def test_the_sdk_and_the_built_in_plugins_load_without_heavy_libraries():
    script = (
        "import sys, embryonode_plugins.staging; "
        "print({'torch', 'monai', 'cv2', 'onnxruntime', 'pydicom'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
