from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.delivery.fhir.patient_match import disagreement
from embryonode.domain.embryo import Patient


def named(family, *given):
    return {"family": family, "given": list(given)}


def compare(dicom_name, *fhir_names):
    return disagreement(Patient(id="1", name=dicom_name), {"name": list(fhir_names)})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("MULLER^ZOE", named("Müller", "Zoë")),
        ("SORENSEN^MALGORZATA", named("Sørensen", "Małgorzata")),
        ("STRAUSS^ANNA", named("Strauß", "Anna")),
        ("NGUYEN^DAO", named("Nguyễn", "Đào")),
        ("Doe^Jane", named("Doe", "Jane", "Mary")),
        ("Doe^Jane^Mary", named("Doe", "Jane")),
        ("Doe^Jane^M.^Dr^PhD", named("Doe", "Jane", "Mary")),
        ("OBRIEN^ANNE MARIE", named("O'Brien", "Anne-Marie")),
        ("VANDERBERG^Eva", named("van der Berg", "Eva")),
        ("Jane Doe", named("Doe", "Jane", "Mary")),
        ("Doe^Jane", {"text": "Doe, Jane"}),
        ("Yamada^Hanako=山田^花子", named("山田", "花子")),
        ("山田^花子", {"text": "山田花子"}),
        ("^^", named("Doe", "Jane")),
        ("Doe^Jane", {"use": "anonymous"}),
    ],
)
def test_another_spelling_of_one_name_is_no_disagreement(ours, theirs):
    assert compare(ours, theirs) is None


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Doe^Jane", named("Doe", "Janet")),
        ("Doe^Jane", named("Roe", "Jane")),
        ("Doe^Jane^Mary", named("Doe", "Jane", "Rose")),
        ("Doe^Jane^M", named("Doe", "Jane", "Rose")),
        ("Doe^Mary", named("Doe", "Jane", "Mary")),
        ("Lee^Kim", named("Kim", "Lee")),
        ("Jane Doe", named("Doe", "John")),
        ("Doe^Jane", {"text": "Jane Roe"}),
        ("山田^花子", named("山田", "陽子")),
        ("शर्मा^रीता", named("शर्मा", "रितु")),
    ],
)
def test_another_name_disagrees(ours, theirs):
    assert compare(ours, theirs) == "name"


def test_a_former_name_in_the_chart_agrees():
    assert compare("Roe^Jane", named("Doe", "Jane"), named("Roe", "Jane")) is None


@pytest.mark.parametrize(
    ("born", "verdict"),
    [("1988-04-12", None), ("1988", None), ("1988-12-04", "birth date"), ("1989", "birth date")],
)
def test_a_birth_date_is_compared_as_far_as_the_chart_gives_it(born, verdict):
    patient = Patient(id="1", birth_date=date(1988, 4, 12))
    assert disagreement(patient, {"birthDate": born}) == verdict


words = st.text(st.characters(categories=["Lu", "Ll"], max_codepoint=0x17F), min_size=1)


@given(words, words, words)
def test_case_and_a_missing_middle_name_never_matter_but_a_letter_does(family, first, middle):
    assert compare(f"{family}^{first}".upper(), named(family, first, middle)) is None
    assert compare(f"{family}x^{first}", named(family, first)) == "name"
