"""The Store Instances Response (PS3.18 annex I), as DICOM JSON or XML."""

import json
import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import HTTPException, Response
from pydicom.datadict import keyword_for_tag

from embryonode.intake.identity import UID_PATTERN
from embryonode.intake.refusals import CANNOT_UNDERSTAND, OUT_OF_RESOURCES
from embryonode.pipeline.arriving.receiving import Receipt
from embryonode.transport.dicomweb import DICOM_JSON

DICOM_XML = "application/dicom+xml"
TRY_LATER = {"Retry-After": "60"}
_OFFERED = {
    "*/*": DICOM_JSON,
    "application/*": DICOM_JSON,
    **{each: each for each in (DICOM_JSON, DICOM_XML, "application/json", "application/xml")},
}
_WEIGHT = re.compile(r";\s*q=([01](?:\.\d*)?)")
_NO_URL = {"00081190": {"vr": "UR"}}  # The node serves no WADO-RS.

Attributes = dict[str, dict[str, Any]]


def media_type_for(accept: str) -> str:
    wishes: list[tuple[float, bool, int, str]] = []
    for each in (accept.lower() or "*/*").split(","):
        name, stated = each.partition(";")[0].strip(), _WEIGHT.search(each)
        if name in _OFFERED and (weight := float(stated[1]) if stated else 1):
            wishes.append((-weight, "*" in name, len(wishes), _OFFERED[name]))
    if not wishes:
        raise HTTPException(406, f"Accept {DICOM_JSON} or {DICOM_XML}.")
    return min(wishes)[-1]


def failure_reason(receipt: Receipt) -> int:
    return OUT_OF_RESOURCES if isinstance(receipt.error, OSError) else CANNOT_UNDERSTAND


def answer(receipts: Sequence[Receipt], media_type: str) -> Response:
    failed = [each for each in receipts if each.error]
    named = [each for each in failed if UID_PATTERN.fullmatch(each.sop_instance_uid)]
    nameless = [each for each in failed if not UID_PATTERN.fullmatch(each.sop_instance_uid)]
    sequences = {
        "00081198": [_reference(each) | _reason(each) for each in named],
        "00081199": [_reference(each) | _NO_URL for each in receipts if not each.error],
        "0008119A": [_reason(each) for each in nameless],
    }
    body = _NO_URL | {tag: {"vr": "SQ", "Value": v} for tag, v in sequences.items() if v}
    content = json.dumps(body) if media_type.endswith("json") else _xml(body)
    status = _status(len(receipts), failed)
    return Response(content, status, TRY_LATER if status == 503 else None, media_type)


def _status(count: int, failed: Sequence[Receipt]) -> int:
    """PS3.18 table 10.5.3-1."""
    if len(failed) < count:
        return 202 if failed else 200
    return 503 if OUT_OF_RESOURCES in map(failure_reason, failed) else 409


def _reference(receipt: Receipt) -> Attributes:
    uids = {"00081150": receipt.sop_class_uid, "00081155": receipt.sop_instance_uid}
    return {
        tag: {"vr": "UI", "Value": [uid]} if UID_PATTERN.fullmatch(uid) else {"vr": "UI"}
        for tag, uid in uids.items()
    }


def _reason(receipt: Receipt) -> Attributes:
    return {"00081197": {"vr": "US", "Value": [failure_reason(receipt)]}}


def _xml(body: Attributes) -> bytes:
    """The Native DICOM Model, PS3.19 annex A.1."""
    root = Element("NativeDicomModel", {"xml:space": "preserve"})
    _fill(root, body)
    encoded: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return encoded


def _fill(parent: Element, attributes: Attributes) -> None:
    for tag, each in attributes.items():
        keyword = keyword_for_tag(int(tag, 16))
        element = SubElement(parent, "DicomAttribute", {"tag": tag}, vr=each["vr"], keyword=keyword)
        for number, value in enumerate(each.get("Value", ()), 1):
            if each["vr"] == "SQ":
                _fill(SubElement(element, "Item", number=str(number)), value)
            else:
                SubElement(element, "Value", number=str(number)).text = str(value)
