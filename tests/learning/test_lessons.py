import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain.embryo import Patient
from embryonode.learning.lessons import gather, is_held_out
from tests.learning.clinic import HELD_OUT, photograph
from tests.pipeline.laboratory import ADA

QUALITY, STAGE = {"quality": bool}, {"stage": bool}
LETTERS = dict.fromkeys(("gardner-icm", "gardner-te"), "ABC".__contains__)


@pytest.fixture
def fill(lab):
    def fill(*images):
        lab.receive(*images)
        lab.assess()

    return fill


def taught(lab, learnable):
    found = gather(lab.desk.labels(), learnable).to_learn
    return [(each.stack.hours_post_insemination, each.values) for each in found]


def test_the_held_out_patients_never_change():
    held = [n for n in range(2000) if is_held_out(Patient(id=f"P{n}"))]
    assert held[:6] == [10, 13, 17, 21, 22, 24]
    assert 450 < len(held) < 550


@given(st.text("abcXYZ0123456789-", min_size=1))
def test_a_patient_stays_on_one_side_however_the_id_is_typed(name):
    typed = Patient(id=f" 00{name.upper()} ", issuer="Elsewhere", name="New^Name")
    assert is_held_out(typed) == is_held_out(Patient(id=name))


def test_a_label_stays_on_the_image_that_was_signed_for(lab, fill):
    fill(photograph("E1", 110), photograph("E1", 116))
    lab.sign(values={"quality": "poor"})
    fill(photograph("E1", 100), photograph("E1", 140))
    assert taught(lab, QUALITY) == [(116, {"quality": "poor"})]


def test_an_amendment_replaces_a_label_and_a_retraction_drops_it(lab, fill):
    fill(photograph("E1"), photograph("E2"))
    assert taught(lab, QUALITY) == []
    lab.sign(values={"quality": "poor"})
    lab.sign(values={"quality": "good"})
    assert taught(lab, QUALITY) == [(116, {"quality": "good"})]
    lab.desk.retract(1, ADA, "It is no embryo.")
    assert taught(lab, QUALITY) == []


def test_what_was_left_withheld_or_graded_d_is_no_label(lab, fill):
    fill(photograph("E1"), photograph("E2"), photograph("E3"))
    lab.sign(1)
    lab.sign(2, values={"gardner-icm": "D", "gardner-te": "C"})
    lab.sign(3, values={"gardner-icm": "D"})
    assert [each for _, each in taught(lab, LETTERS)] == [{"gardner-icm": "B"}, {"gardner-te": "C"}]
    assert (
        "1 with a value that this model cannot give" in gather(lab.desk.labels(), LETTERS).summary
    )


def test_a_division_that_a_person_sets_labels_its_frame(lab, fill):
    fill(*(photograph("E1", hours) for hours in (20, 24, 28, 44)))
    lab.sign(frames={"t2": 1})
    assert taught(lab, STAGE) == [(24, {"stage": "2-cell"}), (44, {"stage": "4-cell"})]


def test_held_out_images_their_copies_and_simulated_ones_are_not_learnt(lab, fill):
    fill(photograph("E1"), photograph("E2", patient=HELD_OUT), photograph("E3", like="E2"))
    fill(photograph("E4", simulated=True))
    for embryo in (1, 2, 3, 4):
        lab.sign(embryo)
    found = gather(lab.desk.labels(), QUALITY)
    assert [each.label.embryo_id for each in found.to_learn] == [1]
    assert [each.label.embryo_id for each in found.held_out] == [2]
    assert found.left_out == {"simulated": 1, "identical to a held-out image": 1}
