from html import unescape

import pytest

from tests.pipeline.images import LONG_AGO, entries, image
from tests.web.laboratory import HOSTILE, Fields

PANEL = "/embryos/1/review"


@pytest.fixture(autouse=True)
def blastocyst(graded):
    graded.receive(*(image("E1", hours) for hours in (26.0, 40.0, 116.0)))
    graded.run()


def form_of(client, query=""):
    return Fields(client.get(PANEL + query).text).sent


def state(client):
    return client.get("/api/embryos/1/review").json()


def signed(client):
    now = state(client)
    values = {each["code"]: each["value"] for each in now["findings"]}
    return values, {each["code"]: each["action"] for each in now["review"]["verdicts"]}


def test_signing_untouched_confirms_only_what_was_certain(log_in, trail):
    client = log_in()
    answer = client.post(PANEL, data=form_of(client))
    assert "Signed by Erin Okafor" in answer.text
    assert "review-form" not in answer.text
    certain = ("stage", "t2", "gardner-expansion", "quality", "halo")
    assert signed(client)[1] == dict.fromkeys(certain, "confirmed")
    assert [(each.actor, each.embryo) for each in trail(action="signed")] == [("embryologist", 1)]


def test_any_finding_is_confirmed_corrected_filled_in_or_removed(log_in):
    client = log_in()
    typed = {"value.gardner-te": "B", "value.gardner-icm": "D", "value.halo": "faint"}
    typed |= {"value.t2": "25,5", "removed": ["quality"], "comment": HOSTILE}
    typed |= {"pronuclei": "2PN", "fate": "frozen", "fragmentation_percent": "10 %"}
    answer = client.post(PANEL, data=form_of(client) | typed)
    values, actions = signed(client)
    assert (values["gardner"], values["t2"], values["halo"]) == ("4DB", 25.5, "faint")
    assert [actions[code] for code in ("gardner-te", "gardner-icm", "halo", "quality")] == [
        *("confirmed", "filled-in", "corrected", "removed")
    ]
    assert "2PN, frozen, fragmentation 10%" in answer.text
    assert HOSTILE in unescape(answer.text)
    assert "<img" not in answer.text


def test_a_division_is_set_at_the_frame_shown(log_in):
    client = log_in()
    answer = client.post(f"{PANEL}/frame", data=form_of(client) | {"event": "t4", "shown_frame": 1})
    assert Fields(answer.text).sent == {"value.t4": "40.0"}
    assert form_of(client)["value.t4"] == "40.0"
    for event, frame in (("t4", ""), ("t4", "9"), ("stage", "1")):
        asked = form_of(client) | {"event": event, "shown_frame": frame}
        assert client.post(f"{PANEL}/frame", data=asked).status_code == 422


def test_a_draft_comes_back_to_its_author_alone_until_it_is_discarded(log_in):
    client = log_in()
    typed = form_of(client) | {"value.t3": "3", "comment": "Half\nway", "removed": ["halo"]}
    typed |= {"genetic_test": "no-result", "multinucleation": "no", "pronuclei": "2.1PN"}
    assert "Draft saved" in client.post(f"{PANEL}/draft", data=typed).text
    assert form_of(client) == typed
    assert form_of(log_in(name="other"))["comment"] == ""
    client.post(f"{PANEL}/discard")
    assert form_of(client)["comment"] == ""


@pytest.mark.parametrize(
    ("typed", "told"),
    [({"value.t3": "20"}, "cannot come before"), ({"fragmentation_percent": "lots"}, "percentage")],
)
def test_an_impossible_entry_is_named_and_nothing_is_signed(log_in, typed, told):
    client = log_in()
    answer = client.post(PANEL, data=form_of(client) | typed)
    assert (answer.status_code, told in answer.text) == (422, True)
    assert state(client)["review"] is None
    assert "HX-Retarget" in answer.headers or Fields(answer.text).sent["value.t3"] == "20"


def test_another_signature_is_shown_and_what_was_typed_becomes_an_amendment(log_in):
    client, other = log_in(), log_in(name="ada", full_name="Ada First")
    mine = form_of(client) | {"value.gardner-icm": "A", "comment": "Mine"}
    other.post(PANEL, data=form_of(other) | {"value.quality": "poor", "fate": "frozen"})
    answer = client.post(PANEL, data=mine)
    assert answer.status_code == 409
    assert "Ada First signed version 2" in answer.text
    again = Fields(answer.text).sent
    assert (again["value.gardner-icm"], again["comment"], again["fate"]) == ("A", "Mine", "frozen")
    assert "Amended and signed by Erin Okafor" in client.post(PANEL, data=again).text
    assert (signed(client)[0]["quality"], signed(client)[0]["gardner-icm"]) == ("poor", "A")


def test_an_image_that_came_meanwhile_is_not_signed_unseen(log_in, graded):
    client = log_in()
    mine = form_of(client) | {"comment": "Mine"}
    graded.receive(image("E1", 140.0))
    graded.run()
    answer = client.post(PANEL, data=mine)
    assert (answer.status_code, "1 more image has come" in answer.text) == (409, True)
    assert client.post(PANEL, data=Fields(answer.text).sent).status_code == 200
    assert state(client)["review"]["comment"] == "Mine"


def test_an_untouched_fact_does_not_put_back_what_the_laboratory_has_since_changed(log_in, graded):
    graded.receive(entries("E1", LONG_AGO, fate="culture"))
    graded.run()
    client = log_in()
    mine = form_of(client)
    graded.receive(entries("E1", LONG_AGO.replace(day=9), fate="transferred"))
    graded.run()
    again = Fields(client.post(PANEL, data=mine).text).sent
    assert (mine["fate"], again["fate"]) == ("culture", "transferred")
    client.post(PANEL, data=again | {"fate": ""})
    assert state(client)["facts"]["fate"] is None


def test_an_earlier_assessment_can_be_amended(log_in, graded):
    client = log_in()
    client.post(PANEL, data=form_of(client) | {"comment": "Day 5"})
    graded.receive(image("E1", 140.0))
    graded.run()
    assert "Assessment 1, signed earlier" in client.get(PANEL).text
    form = form_of(client, "?assessment=1&amend=true")
    assert form["comment"] == "Day 5"
    answer = client.post(f"{PANEL}?assessment=1", data=form | {"value.quality": "poor"})
    assert "Amended and signed" in answer.text
    assert (state(client)["assessment"], state(client)["review"]) == (2, None)


def test_blind_mode_hides_grades_until_the_reviewer_asks_to_compare(log_in):
    client = log_in(blind=True)
    typed = form_of(client) | {"value.quality": "poor", "comment": "Kept"}
    assert "but for your grades" in client.post(f"{PANEL}/draft", data=typed).text
    assert client.post(f"{PANEL}/reveal", data=typed | {"value.quality": ""}).status_code == 422
    assert client.post(PANEL, data=typed | {"value.quality": ""}).status_code == 422
    hidden = client.get(PANEL).text
    assert not any(each in hidden for each in ("<b>Good", "<b>Vivid", "Uncertain", "microscope"))
    shown = client.post(f"{PANEL}/reveal", data=typed).text
    assert "<b>Good" in shown
    client.post(PANEL, data=Fields(shown).sent)
    review = state(client)["review"]
    assert (review["blind_values"], review["comment"]) == ({"quality": "poor"}, "Kept")


def test_a_viewer_reads_the_signature_and_cannot_sign(log_in):
    client, viewer = log_in(), log_in("viewer")
    form = form_of(client)
    assert (form_of(viewer), viewer.post(PANEL, data=form).status_code) == ({}, 403)
    client.post(PANEL, data=form)
    assert "Signed by Erin Okafor" in viewer.get(PANEL).text
    assert "Amend" not in viewer.get(PANEL).text


def test_the_api_tells_a_conflict_from_a_fault(log_in):
    client = log_in(token=True)
    token = state(client)["token"]
    sign = lambda **changes: client.post(f"/api{PANEL}", json={"token": token} | changes)  # noqa: E731
    refused = sign(values={"quality": "superb"})
    assert (refused.status_code, refused.json()["finding"]) == (422, "quality")
    assert sign(valeus={}).status_code == 422
    assert sign(frames={"t2": 0}).status_code == 201
    assert signed(client)[0]["t2"] == 26
    assert sign(comment="Late").status_code == 409
    assert state(client)["draft"]["changes"]["comment"] == "Late"
    assert client.delete(f"/api{PANEL}/draft").status_code == 204
    assert state(client)["draft"] is None


def test_coming_back_to_enter_a_decision_keeps_the_grades_just_signed(log_in, graded):
    client = log_in()
    typed = {"value.gardner": "3BC", "value.quality": "poor", "removed": ["halo"]}
    client.post(PANEL, data=form_of(client) | typed)
    graded.receive(image("E1", 116.5))
    graded.run()
    assert "Gardner 3BC" in client.get(PANEL).text
    blind = log_in(name="other", blind=True).get(PANEL).text
    assert ("Gardner 3BC" in blind, Fields(blind).sent["value.gardner"]) == (False, "")
    client.post(PANEL, data=form_of(client) | {"fate": "frozen"})
    values, _ = signed(client)
    assert (state(client)["assessment"], values["gardner"], values["quality"]) == (2, "3BC", "poor")
    assert "halo" not in values
    graded.receive(image("E1", 140.0))
    graded.run()
    assert ("Gardner 3BC" in client.get(PANEL).text, form_of(client)["value.gardner"]) == (True, "")
