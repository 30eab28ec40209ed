import pytest

from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.web.access.passwords import hash_of
from tests.peers.browser import TABLET
from tests.peers.orthanc import running_orthanc
from tests.pipeline.images import image
from tests.web.laboratory import HOSTILE, photograph

PASSWORD = "a long enough phrase"


class TestWithAPacs:
    @pytest.fixture
    def orthanc(self, tmp_path):
        with running_orthanc(tmp_path / "orthanc") as running:
            running.add_modality("EMBRYONODE")
            yield running

    @pytest.fixture
    def stages(self, stages, orthanc, tmp_path):
        pacs = {"name": "pacs", "kind": "dicom", "host": "127.0.0.1", "port": orthanc.dicom_port}
        settings = {"destinations": [pacs | {"ae_title": orthanc.ae_title}]}
        return type(stages)(
            tmp_path, stages.store, stages.assessing.composer, stages.clock, **settings
        )

    def test_from_login_to_the_signed_report_in_orthanc(self, graded, browse, orthanc):
        by, secret = Actor("a test", graded.clock()), hash_of(PASSWORD, "ada")
        accounts = Accounts(graded.store.index)
        accounts.add("ada", "Ada <b>Okafor", [Role.EMBRYOLOGIST], by, password_hash=secret)
        page = browse(logged_in=False)
        page.goto("/upload")
        page.fill("#name", "ada")
        page.fill("#password", PASSWORD)
        page.keyboard.press("Enter")

        page.fill("#patient_id", "P-1")
        page.fill("#family_name", "<script>alert(1)</script>")
        page.fill("#inseminated_at", "4.3.2024 21:00")
        files = {"<b>day 2.jpg": photograph(1), "notes.jpg": b"no image"}
        choose(page, files)
        page.get_by_label("Embryo: <b>day 2.jpg").fill(HOSTILE)
        page.get_by_label("Taken at: <b>day 2.jpg").fill("26 h")
        page.get_by_role("button", name="Upload").click()
        page.get_by_text("Analysing").wait_for()
        assert "cannot be read" in page.inner_text("#files")
        page.get_by_label("Remove: notes.jpg").click()

        page.get_by_role("button", name="Add to this cycle").click()
        choose(page, {"day 5.jpg": photograph(2)})
        page.keyboard.type(HOSTILE)
        page.get_by_label("Taken at: day 5.jpg").fill("9 March 2024 5:00 pm")
        page.audit("upload")
        page.keyboard.press("Enter")
        page.get_by_text("It joins a known embryo").wait_for()
        graded.run()
        page.get_by_text("Blastocyst at 116 h").first.wait_for()
        page.screenshot_as("uploaded")
        page.get_by_role("link", name=f"Embryo {HOSTILE}").first.click()

        page.wait_for_selector("#shown-frame[value='1']", state="attached")
        page.keyboard.press("2")
        page.keyboard.press("Home")
        page.wait_for_selector("#shown-frame[value='0']", state="attached")
        page.get_by_label("This frame is t2").click()
        page.wait_for_selector("#value-t2[value='26.0']")
        page.select_option("#value-gardner-icm", "D")
        page.select_option("#value-gardner-te", "B")
        page.select_option("#fact-fate", "frozen")
        page.fill("#value-t3", "20")
        with page.expect_response("**/review/draft"):
            page.keyboard.press("Enter")
        page.fill("#comment", HOSTILE)
        page.click("#sign")
        page.wait_for_selector("#value-t3[aria-invalid]:focus")
        page.audit("review")
        page.fill("#value-t3", "36")
        page.click("#sign")
        page.get_by_text("Signed by Ada <b>Okafor").last.wait_for()
        assert page.inner_text("#review blockquote") == HOSTILE
        page.audit("signed")

        graded.run()
        reports = map(orthanc.dataset, orthanc.instances(Modality="SR"))
        machine, signed = sorted(reports, key=lambda each: each.VerificationFlag)
        flags = signed.CompletionFlag, signed.PreliminaryFlag, signed.VerificationFlag
        assert flags == ("COMPLETE", "FINAL", "VERIFIED")
        assert "Okafor" in str(signed.VerifyingObserverSequence[0].VerifyingObserverName)
        assert machine.SOPInstanceUID in values_in(signed.PredecessorDocumentsSequence[0])
        assert all(any(each in v for v in values_in(signed)) for each in ("4DB", HOSTILE))

        page.get_by_role("link", name="Wrong patient").click()
        page.get_by_role("link", name="Split").click()
        assert "'pacs' gets a rejection note for versions 1 and 2" in page.inner_text("main")
        page.audit("split")
        page.get_by_role("link", name="Retract").click()
        page.fill("#reason", HOSTILE)
        page.get_by_role("button", name="Retract").click()
        page.get_by_text("Done: Retracted").wait_for()
        page.audit("retracted")
        graded.run()
        assert len(orthanc.instances(Modality="KO")) == 1


def choose(page, files):
    chosen = [{"name": name, "mimeType": "image/jpeg", "buffer": it} for name, it in files.items()]
    page.set_input_files("#chooser", chosen)


def values_in(dataset):
    return [str(each.value) for each in dataset.iterall() if each.VR != "SQ"]


def test_blind_grading_and_signing_by_keyboard_on_a_tablet(graded, browse, log_in):
    graded.receive(image("E1", 116.0))
    graded.run()
    page = browse(blind=True, viewport=TABLET)
    page.goto("/embryos/1#review")
    page.focus("#value-gardner")
    with page.expect_response("**/review/draft"):
        page.keyboard.type("4AB")
    page.audit("blind")
    assert page.input_value("#value-gardner") == "4AB"
    page.press("#reveal", "Enter")
    page.wait_for_selector(".notice:focus")
    page.screenshot_as("compared")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_text("Graded blind").wait_for()
    review = log_in().get("/api/embryos/1/review").json()["review"]
    assert review["blind_values"] == {"gardner": "4AB"}


def test_agreeing_and_signing_takes_four_keys(graded, browse):
    graded.receive(image("E1", 116.0))
    graded.run()
    page = browse()
    page.goto("/embryos/1")
    page.wait_for_selector("#sign", state="attached")
    for key in ("2", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert "No result of the machine was changed" in page.inner_text(".signature")
