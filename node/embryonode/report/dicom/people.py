"""The person who signed or withdrew something, as DICOM names them."""

import re

from highdicom import sr
from pydicom import Dataset

from embryonode.domain import wording
from embryonode.domain.review import Review, Reviewer
from embryonode.domain.signature_wording import name_of
from embryonode.report.dicom.header import date_time, long_string

_PERSON = sr.CodedConcept("121006", "DCM", "Person")


def observer(person: Reviewer) -> sr.ObserverContext:
    """TID 1002 and 1003."""
    attributes = sr.PersonObserverIdentifyingAttributes(
        name=_person_name(person),
        login_name=wording.printable(person.account) or None,
        organization_name=wording.printable(person.organisation) or None,
    )
    return sr.ObserverContext(_PERSON, attributes)


def verifying_observer(review: Review) -> Dataset:
    """PS3.3 C.17.2. highdicom's own would take its time from the clock."""
    item = Dataset()
    item.VerifyingObserverName = _person_name(review.reviewer)
    item.VerifyingObserverIdentificationCodeSequence = []
    item.VerifyingOrganization = long_string(review.reviewer.organisation) or "Not stated"  # Type 1
    item.VerificationDateTime = date_time(review.signed_at)
    return item


def _person_name(person: Reviewer) -> str:
    """All in the first component, since nothing says which word is the family name."""
    name = long_string(re.sub(r"[\^=]", " ", name_of(person))) or "unnamed"
    return f"{name.encode()[:63].decode(errors='ignore')}^"
