import pytest

from embryonode.learning.attempts import attempt
from embryonode.learning.contest import contest
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.people.audit import Actor
from tests.learning.clinic import photograph
from tests.learning.trials import GOOD, NOTHING, SIGNED, trials
from tests.pipeline.laboratory import ADA


@pytest.fixture
def candidates(stages):
    return Candidates(stages.store.index)


@pytest.fixture
def by(stages):
    return Actor("<script>alert(1)</script>", stages.clock())


@pytest.fixture
def promoted(stages, candidates, by):
    stages.receive(photograph("E1"), photograph("E2"))
    stages.assess()
    report = stages.sign(1, values={"quality": "poor"})
    stages.sign(2)
    candidates.finish(candidates.begin("quality", by), "ab" * 32, [(report.uid, "pixels")])
    result = contest(trials(SIGNED, NOTHING, GOOD), ["quality"], None)
    candidates.compared(1, result.model_dump_json())
    candidates.promote(candidates.find()[0], None, by, result.score)


def test_an_empty_node_has_no_figures_and_says_so(log_in):
    client = log_in("viewer")
    assert "No signed review" in client.get("/quality").text
    assert client.get("/api/quality").json()["development"][0]["fertilised"]["interval"] is None
    assert client.get("/api/quality?until=2024-13").status_code == 422


def test_the_page_and_the_api_agree(promoted, log_in):
    client = log_in("viewer")
    found = {each["code"]: each for each in client.get("/api/quality").json()["agreement"]}
    assert found["quality"]["open"]["overall"]["of"] == 2
    assert "50% (9% to 91%), 1 of 2" in client.get("/quality").text
    assert client.get("/api/quality?until=2020-01").json()["reviews"] == 0


def test_a_live_model_is_flagged_once_a_label_is_withdrawn(promoted, stages, log_in):
    client = log_in("viewer")
    stages.desk.retract(2, ADA, "It was not learnt.")
    assert "withdrawn" not in client.get("/quality").text
    stages.desk.retract(1, ADA, "It was learnt.")
    for page in ("/quality", "/quality/models"):
        assert "1 has since been withdrawn" in client.get(page).text


def test_training_needs_a_role_a_known_task_and_its_turn(stages, candidates, by, log_in):
    client, order = log_in("embryologist"), {"task": "quality"}
    assert log_in("viewer").post("/api/candidates", json=order).status_code == 403
    assert client.post("/api/candidates", json={"task": "../fusion"}).status_code == 422
    with attempt(stages.config.data_dir, candidates, "gardner", by):
        candidates.note(1, "Cropping: 3 of 9")
        assert client.post("/api/candidates", json=order).status_code == 409
        assert "Cropping: 3 of 9" in client.get("/quality/models").text


def test_a_training_whose_process_was_killed_shows_as_stopped(candidates, by, log_in):
    candidates.begin("quality", by)
    [shown] = log_in("viewer").get("/api/candidates").json()
    assert (shown["state"], shown["is_busy"]) == ("failed", False)


def test_a_failure_in_the_training_process_is_told_plainly(app, log_in, trail):
    client = log_in("embryologist")
    client.post("/quality/models", data={"task": "quality"})
    app.state.learning.trainer.wait()
    assert "There is nothing to learn yet" in client.get("/quality/models").text
    assert [each.actor for each in trail(action="training-started")] == ["embryologist"]


def test_a_training_can_be_stopped_and_another_started(log_in):
    client = log_in("administrator")
    for number in (1, 2):
        assert client.post("/api/candidates", json={"task": "quality"}).json() == {"number": number}
        assert client.get("/api/candidates").json()[0]["is_busy"]
        client.delete("/api/candidates/training")
        assert "It was stopped" in client.get("/api/candidates").json()[0]["note"]


def test_both_pages_are_accessible(promoted, browse):
    page = browse("embryologist")
    page.goto("/quality")
    page.audit("quality")
    page.get_by_role("link", name="Learning from reviews").click()
    page.get_by_text("<script>").wait_for()
    page.audit("quality-models")
