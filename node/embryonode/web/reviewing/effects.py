"""What a correction will withdraw and where, in sentences, before anybody makes it."""

from collections.abc import Iterator, Sequence

from embryonode.domain.case import Case
from embryonode.domain.wording import listed
from embryonode.store.reviewed.sent import Issued, standing
from embryonode.web.access.visit import Console

_HOW = {
    "dicom": "gets a rejection note for {}.",
    "dicomweb": "gets a rejection note for {}.",
    "fhir": "has {} marked entered-in-error.",
    "hl7": "is sent {} again, marked as wrong.",
    "folder": "gets a rejection note and an entered-in-error bundle for {}. Its files stay.",
    "plugin": "is handed a rejection note and an entered-in-error bundle for {}.",
    None: "is no longer configured, so nobody will tell it. Withdraw {} there yourself.",
}


def effects(cases: Sequence[Case], console: Console) -> list[str]:
    names = {case.id: case.identifier for case in cases}
    uids = {case.specimen.uid for case in cases if case.specimen}
    issued = standing(console.store.index, names, uids)
    if not issued:
        return ["No report stands, so there is nothing to withdraw."]
    told = [f"The node withdraws {_documents(issued, names)}. What is still queued is not sent."]
    kinds = {each.name: each.kind for each in console.config.destinations}
    for name in dict.fromkeys(each.destination for each in issued if each.destination):
        there = _documents([each for each in issued if each.destination == name], names)
        told.append(f"The destination '{name}' {_HOW[kinds.get(name)].format(there)}")
    if signers := dict.fromkeys(e.signed_by for e in issued if e.signed_by and e.embryo_id):
        told.append(
            f"What {' and '.join(signers)} signed no longer stands, and is no longer a training "
            "label. A model that has learnt from it is not changed."
        )
    return told


def _documents(issued: Sequence[Issued], names: dict[int, str]) -> str:
    return ", and ".join(_each_subject(issued, names))


def _each_subject(issued: Sequence[Issued], names: dict[int, str]) -> Iterator[str]:
    for subject in (*names, None):
        if numbers := sorted({each.version for each in issued if each.embryo_id == subject}):
            versions = f"version{'s' * (len(numbers) > 1)} {listed([*map(str, numbers)], 'and')}"
            of = f"embryo {names[subject]}'s report" if subject else "the cohort's summary"
            yield f"{versions} of {of}"
