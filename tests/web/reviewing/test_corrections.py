from html import unescape

import pytest

from tests.pipeline.images import image
from tests.web.laboratory import Fields

PAGE = "/embryos/1/corrections"


@pytest.fixture
def client(graded, log_in):
    graded.receive(image("E1", 44.0), image("E1", 116.0), image("E2", 68.0))
    graded.assess()
    graded.clock.advance(hours=1)
    graded.run()
    return log_in()


def submit(client, query, page=PAGE, **typed):
    form = Fields(client.get(page + query).text).sent
    return client.post(page, data=form | {"reason": "Seen in the logbook"} | typed)


def embryo(client, number=1):
    return client.get(f"/api/embryos/{number}").json()


def hours(client, number):
    return [f["hours"] for f in client.get(f"/api/embryos/{number}/recording").json()["frames"]]


def sign(client):
    token = client.get("/api/embryos/1/review").json()["token"]
    client.post("/api/embryos/1/review", json={"token": token}).raise_for_status()


def test_it_says_beforehand_what_is_withdrawn_where(client, graded):
    told = unescape(client.get(PAGE).text)
    what = "version 1 of embryo E1's report, and version 1 of the cohort's summary"
    assert f"'export' gets a rejection note and an entered-in-error bundle for {what}" in told
    assert "'ehr'" not in told  # It takes signed results only.
    submit(client, "?kind=retraction")
    graded.run()
    assert len([each for each in graded.sent() if "withdrawn" in each.name]) == 2
    assert "nothing to withdraw" in client.get(f"{PAGE}?undo=1").text


def test_a_signature_made_since_the_page_was_loaded_stops_the_correction(client):
    form = Fields(client.get(f"{PAGE}?kind=retraction").text).sent | {"reason": "A test"}
    sign(client)
    answer = client.post(PAGE, data=form)
    assert (answer.status_code, embryo(client)["standing"]) == (409, "signed")
    assert "What Erin Okafor signed no longer stands" in answer.text
    client.post(PAGE, data=Fields(answer.text).sent)
    assert embryo(client)["standing"] == "retracted"


def test_an_insemination_is_corrected_in_the_clinics_zone_and_undone(client, graded, trail):
    assert "Done: Insemination" in submit(client, "", inseminated_at="4.3.2024 23:00").text
    graded.run()
    assert hours(client, 1) == [42, 114]
    assert "Undone: Insemination" in submit(client, "?undo=1").text
    graded.run()
    assert hours(client, 1) == [44, 116]
    details = [each.detail for each in trail(action="changed", embryo=1)]
    assert details == ["a correction: insemination", "undid correction 1: insemination"]


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ({"reason": " "}, "Give the reason"),
        ({"inseminated_at": "03/04/2024 10:00"}, "day and month are unclear"),
        ({"inseminated_at": "2023-03-04 10:00"}, "outside any culture"),
    ],
)
def test_a_refusal_keeps_what_was_typed_and_changes_nothing(client, trail, typed, told):
    typed = {"inseminated_at": "2024-03-04 10:00"} | typed
    answer = submit(client, "", **typed)
    assert (answer.status_code, told in answer.text) == (422, True)
    assert typed.items() <= Fields(answer.text).sent.items()
    assert (embryo(client)["version"], trail(action="changed")) == (1, [])


def test_a_reassignment_takes_the_known_patient_and_refuses_another_name(client, graded):
    graded.receive(image("F1", PatientID="MRN-9", PatientName="Other^Bea"))
    graded.run()
    wrong = submit(client, "?kind=reassignment", patient_id="MRN-9", family_name="Testerson")
    assert "is that of Other, Bea" in wrong.text
    assert "family name too" in submit(client, "?kind=reassignment", patient_id="MRN-9").text
    right = {"patient_id": " MRN-9 ", "family_name": "other", "later_too": "true"}
    submit(client, "?kind=reassignment", **right)
    graded.receive(image("E1", 140.0))
    graded.run()
    assert hours(client, 1) == [44, 116, 140]
    assert embryo(client)["specimen"]["patient"]["name"] == "Other^Bea"


def test_a_split_and_a_merge_move_the_chosen_images(client, graded, trail):
    later = client.get("/api/embryos/1/objects").json()[1]["fingerprint"]
    assert later in client.get(f"{PAGE}?kind=split").text
    submit(client, "?kind=split", fingerprints=[later], embryo="E3")
    graded.run()
    assert (hours(client, 1), hours(client, 3)) == ([44], [116])
    page = "/embryos/3/corrections"
    assert 'name="into" value="2"' in client.get(f"{page}?kind=merge").text
    assert "embryo E2's report" in unescape(client.get(f"{page}?kind=merge&into=2").text)
    submit(client, "?kind=merge&into=2", page)
    graded.run()
    assert hours(client, 2) == [68, 116]
    assert [each.embryo for each in trail(action="changed")] == [1, 3, 2]


def test_the_api_corrects_and_undoes_for_an_embryologist_only(client, log_in, graded):
    api, asked = log_in(token=True), {"kind": "split", "from_frame": 1, "embryo": "E3"}
    assert log_in("viewer").post(f"/api{PAGE}", json=asked | {"reason": "x"}).status_code == 403
    assert api.post(f"/api{PAGE}", json=asked).status_code == 422
    made = api.post(f"/api{PAGE}", json=asked | {"reason": "Two wells"}).json()
    undo = f"/corrections/{made['id']}/undo"
    assert api.post(f"/api/embryos/2{undo}", json={"reason": "No"}).status_code == 422
    assert api.post(f"/api/embryos/1{undo}", json={"reason": "One after all"}).json()["undone"]
    graded.run()
    assert hours(client, 1) == [44, 116]


def test_a_held_embryo_cannot_be_signed_but_can_be_split_by_what_its_images_say(graded, log_in):
    graded.receive(image("E1", 44.0), image("E1", 68.0, PatientID="MRN-9"))
    graded.run()
    client = log_in()
    assert "It cannot be signed" in client.get("/embryos/1/review").text
    for kind in ("insemination", "reassignment", "merge", "retraction", "split"):
        page = client.get(f"{PAGE}?kind={kind}").raise_for_status().text
    assert "MRN-9" in page
    other = client.get("/api/embryos/1/objects").json()[1]["fingerprint"]
    submit(client, "?kind=split", fingerprints=[other], embryo="E1")
    graded.run()
    assert [embryo(client, n)["specimen"]["patient"]["id"] for n in (1, 2)] == ["MRN-4711", "MRN-9"]


def test_a_reassignment_says_which_entries_it_would_drop(client):
    token = client.get("/api/embryos/1/review").json()["token"]
    client.post("/api/embryos/1/review", json={"token": token, "facts": {"fate": "frozen"}})
    told = {kind: client.get(f"{PAGE}?kind={kind}").text for kind in ("reassignment", "split")}
    assert [kind for kind, page in told.items() if "laboratory: frozen" in page] == ["reassignment"]
