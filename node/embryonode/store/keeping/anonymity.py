"""Takes a patient out of what must stay: another patient's embryo that was once filed as theirs."""

import json
import re
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydicom import DataElement, Dataset, dcmread
from pydicom.valuerep import STR_VR

from embryonode.domain.embryo import Patient
from embryonode.durable import write_durably
from embryonode.intake.assembly.corrected import owner_marks
from embryonode.store.keeping.mentions import DISTINCTIVE
from embryonode.store.keeping.traces import Traces

ERASED = "ERASED"
_PATIENT_GROUP = 0x0010
_OF_THE_VISIT = ("AccessionNumber", "StudyID", "ReferringPhysicianName", "AdmissionID")
_LABELS = ("doubt", "identifier", "container")
_TEXT_VRS = STR_VR - {"UI", "DS", "IS", "DA", "DT", "TM", "AS", "CS"}


class Anonymity:
    def __init__(self, traces: Traces) -> None:
        self._key = traces.key
        # Corrections tell patients apart, so two that were erased must not become one.
        self._nobody = Patient(id=f"{ERASED}-{uuid4().hex[:8]}")
        words = _words({each for each, _ in traces.owners}) - _words(traces.other_patients)
        longest_first = sorted(map(re.escape, words), key=len, reverse=True) or ["(?!)"]
        self._words = re.compile(rf"(?<![^\W_])(?:{'|'.join(longest_first)})(?![^\W_])", re.I)
        self._marks = {
            _mark(patient, cycle): _mark(self._nobody, self.text(cycle))
            for patient, stated in traces.owners
            for cycle in (stated, "")
        }

    def text(self, text: str) -> str:
        return self._words.sub(ERASED, text)

    def document(self, document: str) -> str:
        for old, new in self._marks.items():
            document = document.replace(f'"{old}"', f'"{new}"')
        # The separators are pydantic's, which searches of the index count on.
        parts = json.loads(document, object_hook=self._part)
        return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))

    def file(self, path: Path, scratch: Path) -> None:
        """Its pixels and its UIDs stay, and so does its name, by which reports cite it."""
        dataset = dcmread(path)
        dataset.walk(self._element)
        dataset.PatientID = dataset.PatientName = ERASED
        dataset.save_as(content := BytesIO())
        write_durably(path, content.getvalue(), scratch=scratch)

    def _part(self, part: dict[str, Any]) -> dict[str, Any]:
        # A name may be a common word, so what was found or signed for another is left as it is.
        typed = ["reason"] * ("by" in part) + ["comment"] * ("signed_at" not in part)
        texts = (key for key in (*_LABELS, *typed) if isinstance(part.get(key), str))
        part |= {key: self.text(part[key]) for key in texts}
        if (patient := part.get("patient")) and (patient["issuer"], patient["id"]) == self._key:
            part["patient"] = self._nobody.model_dump()
            part |= {"cycle": self.text(part["cycle"])} if "cycle" in part else {}
        is_theirs = (part.get("specimen") or {}).get("patient") == self._nobody.model_dump()
        if is_theirs and part.get("review"):
            part["review"]["comment"] = ""
        if part.get("misfiled") or is_theirs:
            _blank_studies(part)
        return part

    def _element(self, dataset: Dataset, element: DataElement) -> None:
        if element.tag.group == _PATIENT_GROUP:
            del dataset[element.tag]
        elif element.keyword in _OF_THE_VISIT:
            element.clear()
        elif element.VR in _TEXT_VRS or (element.is_private and element.VR != "SQ"):
            value = element.value
            text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
            if self._words.search(text):
                element.clear()


def _blank_studies(part: object) -> None:
    if isinstance(part, dict):
        if "accession" in part:
            part |= {"id": "", "accession": part["accession"] and ERASED, "referring_physician": ""}
        part = list(part.values())
    for each in part if isinstance(part, list) else ():
        _blank_studies(each)


def _words(patients: set[Patient]) -> set[str]:
    ids = {each.id.lower() for each in patients if len(each.id) >= DISTINCTIVE}
    names = (word for each in patients for word in re.split(r"[\s^=,]+", each.name.lower()))
    return ids | {each for each in names if len(each) > 2 or not each.isascii()}


def _mark(patient: Patient, cycle: str) -> str:
    (silent,) = owner_marks([(patient, "")])
    return next((each for each in owner_marks([(patient, cycle)]) if each != silent), silent)
