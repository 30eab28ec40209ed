import re
from datetime import timedelta

import pytest

from embryonode.domain.review import Changes
from tests.pipeline.images import image

HOSTILE = "<img src=x onerror=alert(1)>"


def ranks(client):
    return {e["identifier"]: e["rank"] for e in client.get("/api/cohorts/1").json()["embryos"]}


def test_a_cohort_is_ranked_and_gives_the_reason_for_each_gap(graded, log_in):
    graded.receive(*(image(name, 116) for name in ("p1", "g2", "thumb", "empty", "half")))
    graded.receive(image("held", 116), image("held", 92, PatientName="Another^Name"))
    graded.assess()
    assert ranks(log_in()) == {"g2": 1, "half": 1, "p1": 3, "held": None, "thumb": None}
    page = log_in("viewer").get("/cohorts/1").text
    for text in (
        "The microscope is unknown.",
        "This is no embryo.",
        "different patient names",
        "Plugin grader failed: out of memory.",
        "Vivid halo",
        'Empty wells: <a href="/embryos/4">',
    ):
        assert text in page


def test_a_live_recording_is_ranked_by_its_newest_analysis(stages, log_in):
    began = {"inseminated_at": stages.clock() - timedelta(hours=67)}
    stages.receive(image("slow", 65.9, **began), image("live", 42, **began))
    stages.receive(image("live", 45, **began))
    stages.assess()
    stages.receive(image("live", 66, **began), image("live", 66.5, **began))
    stages.assess()
    client = log_in()
    assert stages.store.reports.latest(2).analysis.finding("stage").value == "4-cell"
    first, second = client.get("/api/cohorts/1").json()["embryos"]
    assert (first["identifier"], first["described"]) == ("live", "8 or more cells at 66.5 h.")
    assert second["identifier"] == "slow"
    assert "The results above are newer" in client.get("/embryos/2").text


@pytest.mark.parametrize("path", ["/", "/cohorts/1", "/embryos/1"])
def test_a_page_is_sent_again_only_when_it_has_changed(stages, log_in, sign, path):
    stages.receive(image("E1"))
    stages.assess()
    client = log_in()
    seen = {"seen": re.search(r'data-seen="(\w+)"', client.get(path).text)[1]}
    assert client.get(path, params=seen).status_code == 204
    sign(1)
    changed = client.get(path, params=seen)
    assert "badge signed" in changed.text
    assert "<html" not in changed.text
    assert client.get(path, params={"seen": changed.headers["seen"]}).status_code == 204


def test_an_embryo_shows_its_timings_rationale_and_a_vendors_finding(graded, log_in):
    graded.receive(image("doubtful", 116))
    graded.assess()
    page = " ".join(log_in("viewer").get("/embryos/1").text.split())
    assert "Halo &lt;i&gt;index&lt;/i&gt;" in page
    assert re.search(r"Uncertain</span> <span[^>]*>or 3 cells", page)
    assert re.search(r"<b>27.5</b>.*25 to 30.*26 or 27", page)
    assert 'href="#citation-1"' in page
    assert '<li id="citation-1">' in page
    assert graded.store.reports.latest(1).rationale.written_by in page
    assert "Ask for LIME" not in page


def test_names_and_comments_stay_text(stages, log_in, sign):
    stages.receive(image(HOSTILE, PatientName=HOSTILE, PatientID=HOSTILE))
    stages.assess()
    sign(1, comment=HOSTILE)
    for path in ("/", f"/?q={HOSTILE}", "/cohorts/1", "/embryos/1", "/embryos/1/versions/2"):
        page = log_in().get(path).text
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page


def test_earlier_versions_have_their_findings_pdf_and_deliveries(stages, log_in, trail):
    stages.receive(image("E1", 44))
    stages.run()
    stages.supplement()
    stages.receive(image("E1", 68))
    stages.assess()
    client = log_in("viewer")
    assert "4 cells" in client.get("/embryos/1/versions/1").text
    assert client.get("/embryos/1/versions/1/report.pdf").content.startswith(b"%PDF")
    assert [each.embryo for each in trail(action="exported")] == [1]
    assert client.get("/embryos/1/versions/2/report.pdf").status_code == 404
    assert re.search(
        r"Version 2.*Pending.*Version 1.*Delivered", client.get("/embryos/1").text, re.S
    )


def test_lime_is_asked_for_and_then_drawn_on_its_frame(stages, log_in):
    stages.receive(image("E1", 20), image("E1", 44), image("unfaithful"))
    stages.assess()
    client, stage = log_in(), {"code": "stage"}
    assert log_in("viewer").post("/embryos/1/explanations", data=stage).status_code == 403
    assert client.post("/embryos/1/explanations", data={"code": "t2"}).status_code == 400
    for embryo in (1, 2):
        client.post(f"/embryos/{embryo}/explanations", data=stage).raise_for_status()
    assert "Being computed" in client.get("/embryos/1").text
    stages.supplement()
    assert "R² 0.90" in client.get("/embryos/1").text
    assert "Its fidelity is low." in client.get("/embryos/2").text
    recording = client.get("/api/embryos/1/recording").json()
    [overlay] = recording["overlays"]
    assert (overlay["id"], overlay["frame"]) == ("lime:stage", recording["frames"][1]["key"])


def test_blind_mode_sends_no_grade_rank_rationale_or_overlay(graded, log_in, desk):
    graded.receive(image("p1", 116), image("g2", 116))
    graded.assess()
    graded.supplement()
    client, telling = log_in(blind=True), r"(?i)\b(poor|good|vivid|83%|fixed rules)\b|Rank </span>"
    pages = ("/embryos/1", "/cohorts/1", "/api/cohorts/1", "/api/embryos/1/recording")
    for path in pages:
        assert re.search(telling, log_in("viewer").get(path).text), path
        assert not re.search(telling, client.get(path).raise_for_status().text), path
    result = client.get("/api/embryos/1").json()
    assert [each["code"] for each in result["analysis"]["findings"]] == ["stage", "t2"]
    assert result["rationale"] is None
    for path in ("/embryos/1/versions/1", "/embryos/1/versions/1/report.pdf"):
        assert client.get(path).status_code == 403
    assert client.post("/embryos/1/explanations", data={"code": "stage"}).status_code == 403

    for embryo, expected in [(1, {"g2": None, "p1": None}), (2, {"g2": 1, "p1": 2})]:
        changes = Changes(values={"quality": "good"})
        desk.save_draft(embryo, client.user.name, desk.case(embryo).token, changes)
        assert ranks(client) == expected
    assert "Poor" in client.get("/embryos/1").text


def test_blind_mode_hides_another_persons_signed_grade_and_what_it_overruled(graded, log_in, sign):
    graded.receive(image("p1", 116))
    graded.assess()
    sign(1, values={"quality": "good"}, comment="Better than poor.")
    for path in ("/embryos/1", "/cohorts/1"):
        assert not re.search(r"Poor|poor|Good", log_in(blind=True).get(path).text)
    result = log_in(blind=True).get("/api/embryos/1").json()
    assert (result["review"], result["standing"]) == (None, "signed")


@pytest.mark.parametrize(
    "path", ["/embryos/9", "/cohorts/9", "/embryos/1/versions/9", "/cohorts/x"]
)
def test_what_is_not_there_is_not_found(stages, log_in, path):
    stages.receive(image("E1"))
    assert log_in().get(path).status_code == 404


def test_a_recordings_next_image_does_not_put_the_machines_grade_back(graded, log_in, sign):
    graded.receive(image("g1", 116), image("g2", 116))
    graded.assess()
    sign(1, values={"quality": "poor"})
    graded.receive(image("g1", 116.25))
    graded.assess()
    client = log_in()
    assert ranks(client) == {"g2": 1, "g1": 2}
    assert client.get("/api/worklist").json()["groups"][0]["embryos"][0]["standing"] == "signed"
    assert "Ada Signer" in client.get("/cohorts/1/export.csv").text
    assert client.get("/cohorts/1/export.pdf").status_code == 200
    assert "quality poor" in client.get("/embryos/1").text
    graded.receive(image("g1", 140))
    graded.assess()
    assert re.search("Signed earlier: .*quality poor", client.get("/cohorts/1").text)
    blind = log_in(name="blind", blind=True)
    for path in ("/cohorts/1", "/api/cohorts/1", "/embryos/1", "/api/embryos/1"):
        assert "quality poor" not in blind.get(path).text


def test_a_time_that_was_corrected_earlier_says_where_it_comes_from(graded, log_in, sign):
    graded.receive(image("g1", 116))
    graded.assess()
    sign(1, values={"t2": 24})
    graded.receive(image("g1", 140))
    graded.assess()
    timings = log_in().get("/embryos/1").text.partition("<h2>Timings</h2>")[2]
    assert re.search(r"<b>24.0</b></td>\s*<td[^>]*>\s*from signed values", timings)


def test_two_embryos_of_one_name_are_flagged(graded, log_in):
    namesake = image("other", 116)
    namesake.SpecimenDescriptionSequence[0].SpecimenIdentifier = "G1"
    graded.receive(image("g1", 116), namesake, image("g2", 116))
    graded.assess()
    embryos = log_in().get("/api/cohorts/1").json()["embryos"]
    flagged = {e["identifier"] for e in embryos if "same name" in " ".join(e["flags"])}
    assert flagged == {"g1", "G1"}


def test_a_withdrawn_versions_pdf_is_saved_under_a_name_that_says_so(stages, log_in):
    stages.receive(image("E1", 44))
    stages.run()
    stages.supplement()
    client, pdf = log_in(), "/embryos/1/versions/1/report.pdf"
    assert "WITHDRAWN" not in client.get(pdf).headers["Content-Disposition"]
    client.post("/api/embryos/1/corrections", json={"kind": "retraction", "reason": "A test."})
    assert "WITHDRAWN" in client.get(pdf).headers["Content-Disposition"]
