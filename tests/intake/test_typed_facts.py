import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.intake.typed_facts import read_facts, typed_facts
from embryonode.sdk import Facts

SPELLINGS = {
    "pronuclei": {
        2: ["2", "2PN", "2 pn", "2.0", "2-PN", "2PN 2PB", "2PN/2PB", "2 pronuclei", "PN2"],
        3: ["3 PN", "3\N{NO-BREAK SPACE}PN", ">2PN", "≥3PN", "3+PN"],
        2.1: ["2.1PN", "2,1 PN"],
        0: ["0PN", "PN not observed"],
        None: ["", "-", "n/a", "?", "not checked"],
    },
    "genetic_test": {
        "euploid": ["Euploid", " EUPLOID ", "normal"],
        "aneuploid": ["Aneuploid", "Abnormal"],
        "mosaic": ["Low-level mosaic"],
        "no-result": ["No result", "no_result", "inconclusive"],
        None: ["not tested", "N/A"],
    },
    "fate": {"frozen": ["Vitrified", "cryo"], "transferred": ["ET"], "culture": ["in culture"]},
    "fragmentation_percent": {
        10: ["10", "10%", "10 %", "10,0", "10.00%", "1.0E+01"],
        0.5: ["0.5%"],
        0: ["0", "none"],
        5: ["<10%", "< 10", "0-10%"],
        17.5: ["10-25%", "10\N{EN DASH}25", "10% to 25%"],
        62.5: [">25%"],
    },
    "stage_specific_cell_size": {True: ["Yes", "y", "TRUE", "1", "1.0"], False: ["NO", "0"]},
    "multinucleation": {True: ["present", "yes"], False: ["none", "False"]},
}


@pytest.mark.parametrize("field", SPELLINGS)
def test_entries_are_read_as_laboratories_type_them(field):
    expected = {text: value for value, texts in SPELLINGS[field].items() for text in texts}
    assert {text: getattr(read_facts({field: text}), field) for text in expected} == expected


@pytest.mark.parametrize(
    ("field", "text", "advice"),
    [
        ("pronuclei", "2PN?", "as in 2PN"),
        ("pronuclei", "1/2PN", "as in 2PN"),
        ("pronuclei", "2PB", "as in 2PN"),
        ("pronuclei", "-2", "as in 2PN"),
        ("pronuclei", "2.5", "as in 2PN"),
        ("genetic_test", "not euploid", "euploid, mosaic, aneuploid or no result"),
        ("genetic_test", "euploid?", "euploid, mosaic"),
        ("genetic_test", "+21", "euploid, mosaic"),
        ("fate", "not transferred", "discarded or excluded"),
        ("fragmentation_percent", "0.1", "Write 10% or 0.1%"),
        ("fragmentation_percent", "5-15%", "within <10%, 10-25% or >25%"),
        ("fragmentation_percent", "110", "a percentage"),
        ("multinucleation", "2", "yes or no"),
        ("multinucleation", "-1", "yes or no"),
        ("multinucleation", "+", "yes or no"),
    ],
)
def test_what_is_unclear_is_refused_with_what_to_write(field, text, advice):
    with pytest.raises(ValueError, match=f"^{field} is") as refusal:
        read_facts({field: text})
    assert repr(text) in str(refusal.value)
    assert advice in str(refusal.value)


@given(
    st.builds(
        Facts,
        pronuclei=st.sampled_from([None, 0, 2, 2.1, 9]),
        genetic_test=st.sampled_from([None, "euploid", "mosaic", "aneuploid", "no-result"]),
        fate=st.sampled_from([None, "culture", "frozen", "transferred", "discarded", "excluded"]),
        fragmentation_percent=st.none() | st.integers(0, 100_000).map(lambda n: n / 1000),
        stage_specific_cell_size=st.none() | st.booleans(),
        multinucleation=st.none() | st.booleans(),
    )
)
def test_what_the_node_writes_is_read_back_unchanged(facts):
    assert read_facts(typed_facts(facts)) == facts


@given(st.sampled_from(list(SPELLINGS)), st.text("0123.,-<>%PN +?eyn", max_size=6))
def test_any_text_is_read_or_explained(field, text):
    try:
        outcome = read_facts({field: text})
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, Facts) or "Write" in outcome
