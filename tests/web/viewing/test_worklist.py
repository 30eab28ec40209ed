import unicodedata
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode.domain.embryo import Patient
from embryonode.domain.review import Reviewer
from embryonode.sdk import Finding
from embryonode.sdk.standard import SIZES
from embryonode.store.tables import DeliveryState
from embryonode.store.tables.worklist import search_words
from tests.pipeline.images import image


def of(patient, embryo, hours=44.0, name="Testerson^Alma"):
    utf8 = {"SpecificCharacterSet": "ISO_IR 192"}
    return image(embryo, hours, PatientID=patient, PatientName=name, **utf8)


def patients(client, **query):
    groups = client.get("/api/worklist", params=query).json()["groups"]
    return [group["embryos"][0]["patient_id"] for group in groups]


def test_held_comes_before_failed_before_unsigned_before_signed(stages, log_in, sign):
    for patient, embryo in [("held", "H"), ("failed", "raise"), ("old", "doubtful"), ("new", "N")]:
        stages.receive(of(patient, embryo))
        stages.clock.advance(minutes=1)
    stages.receive(of("held", "H", 50, name="Another^Name"))
    stages.clock.advance(minutes=1)
    stages.receive(of("signed", "S"))
    for _ in range(8):
        stages.assess()
        stages.clock.advance(hours=1)
    client = log_in("viewer")
    assert patients(client) == ["held", "failed", "signed", "new", "old"]

    sign(5)

    assert patients(client) == ["held", "failed", "new", "old", "signed"]
    chosen = {need: patients(client, need=need) for need in ("held", "uncertain", "signed")}
    assert chosen == {"held": ["held"], "uncertain": ["old"], "signed": ["signed"]}
    assert patients(client, q="another") == ["held"]
    assert "1 uncertain or withheld" in client.get("/").text


@pytest.mark.parametrize(
    "typed",
    ["muller", "MÜLLER zoe", "Mu\u0308ller, Zoë", " søren ", "soren", "o’neil", "mrn 47", "x9"],  # noqa: RUF001
)
def test_a_search_finds_a_cycle_however_it_is_typed(stages, log_in, typed):
    stages.receive(of("MRN-47", "X-9", name="Müller-O'Neil^Zoë Søren"), of("7", "E2"))
    stages.assess()
    assert patients(log_in(), q=typed) == ["MRN-47"]


@pytest.mark.parametrize("typed", ["%", "_", "' OR 1=1 --", "alma nobody", "\0"])
def test_a_search_is_only_ever_text(stages, log_in, typed):
    stages.receive(of("7", "E1"))
    stages.assess()
    assert patients(log_in(), q=typed) == []
    assert "Nothing matches" in log_in().get("/", params={"q": typed}).text


@settings(max_examples=200, derandomize=True)
@given(st.text(st.characters(max_codepoint=0x24F)))
def test_case_and_composition_never_change_the_words(text):
    words = search_words(text)
    assert search_words(unicodedata.normalize("NFD", text).swapcase()) == words
    assert search_words(" ".join(words)) == words


def test_a_search_for_one_embryo_links_to_it_within_its_cycle(stages, log_in):
    stages.receive(of("7", "left"), of("7", "right"))
    stages.assess()
    page = log_in().get("/?q=right").text
    assert 'href="/cohorts/1"' in page
    assert 'href="/embryos/2"' in page
    assert 'href="/embryos/1"' not in page


def test_an_embryo_with_no_cycle_is_listed_by_itself_before_it_is_analysed(stages, log_in):
    stages.receive(image("lone", AcquisitionContextSequence=[]))
    page = log_in().get("/").text
    assert 'href="/embryos/1"' in page
    assert "Testerson, Alma" in page
    assert "1 awaiting analysis" in page


def test_pages_part_the_list_without_loss(stages, log_in, monkeypatch):
    monkeypatch.setattr("embryonode.web.viewing.reading.PAGE_SIZE", 2)
    stages.receive(*(of(f"P{n}", f"E{n}") for n in range(5)))
    pages = [patients(log_in(), page=number) for number in (1, 2, 3, 4)]
    assert pages == [["P4", "P3"], ["P2", "P1"], ["P0"], []]


def test_the_pages_follow_a_reassignment_a_merge_and_a_retraction(stages, log_in, desk, sign):
    stages.receive(*(of("7", f"E{n}", hours=40 + n) for n in range(1, 5)))
    stages.assess()
    sign(1)
    client, by = log_in(), Reviewer(account="ada", name="Ada Signer")
    assert patients(client) == ["7"]

    desk.reassign(1, by, "Wrong dish", patient=Patient(id="8", name="Right^One"), cycle="C2")
    desk.merge(2, by, "One embryo", into=3)
    desk.retract(4, by, "A test image")
    for embryo in range(1, 5):
        client.get(f"/embryos/{embryo}").raise_for_status()
    stages.assess()

    assert patients(client, q="right c2", need="unsigned") == ["8"]
    assert patients(client, q="testerson e1") == []
    assert [each["id"] for each in client.get("/api/cohorts/1").json()["embryos"]] == [3]
    assert "Withdrawn" in client.get("/embryos/1").text
    for embryo, standing in {2: "Merged", 4: "Retracted"}.items():
        assert f"{standing}</span>" in client.get(f"/embryos/{embryo}").text
        assert f"1 {standing.lower()}</span>" in client.get("/").text


def test_a_signature_that_was_not_delivered_needs_attention(stages, log_in, sign):
    stages.receive(of("refused", "R"), of("unsigned", "U"))
    stages.assess()
    sign(1)
    client, outbox, now = log_in("viewer"), stages.store.deliveries, stages.clock()
    assert patients(client) == ["unsigned", "refused"]
    for delivery, _ in outbox.due(now):
        outbox.record_attempt(delivery, DeliveryState.HELD, "No patient matches.", now)
    assert (patients(client, need="failed"), patients(client, need="signed")) == (["refused"], [])
    assert client.get("/").text.count("not delivered") == 1


def test_an_unknown_pixel_size_is_told_only_on_the_embryos_page(stages, log_in, monkeypatch):
    analyse, reason = stages.assessing.worker.analyse, "The pixel size is not known."

    def unsized(record, only=None):
        found = analyse(record, only)
        findings = (*found.findings, Finding(code=SIZES[0].code, withheld=reason, plugin="staging"))
        definitions = (*found.definitions, SIZES[0])
        return found.model_copy(update={"findings": findings, "definitions": definitions})

    worker = SimpleNamespace(analyse=unsized)
    monkeypatch.setattr(stages, "assessing", replace(stages.assessing, worker=worker))
    stages.receive(of("sure", "S"))
    stages.assess()
    client = log_in("viewer")
    assert (patients(client), patients(client, need="uncertain")) == (["sure"], [])
    assert [reason in client.get(f"/{p}/1").text for p in ("cohorts", "embryos")] == [False, True]
