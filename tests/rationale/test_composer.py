import re
import select
import socket
import subprocess
import sys

import pytest

from embryonode.errors import EmbryonodeError
from embryonode.rationale.composer import Composer
from embryonode.rationale.corpus import Passage, load_passages
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.rationale.retrieval import Retriever
from embryonode.sdk import STANDARD_FINDINGS
from embryonode.sdk.standard import STAGE
from tests.report.samples import FULL_RECORDING, RATIONALE, analysis_of, found, specimen_of

STAGES = [choice.value for choice in STAGE.choices]


@pytest.fixture(scope="module")
def compose(models_dir):
    composer = Composer(models_dir)
    return lambda *findings, **specimen: composer.compose(
        analysis_of(findings), specimen_of(**specimen)
    )


def used(rationale):
    return [each for each in load_passages() if each.text.removesuffix(".") in rationale.text]


def test_a_finding_is_stated_and_then_set_against_a_cited_passage(compose):
    rationale = compose(found("stage", "4-cell", at_hours=44.0, confidence=0.94))
    assert rationale.text.startswith(
        "Developmental stage: 4 cells at 44 h (confidence 94%). Four cells are expected"
    )
    assert rationale.text.endswith("[istanbul-2025].")
    assert "doi:10.1093/humrep/deaf021" in rationale.citations[0].source


@pytest.mark.parametrize("definition", STANDARD_FINDINGS, ids=lambda each: each.code)
def test_every_standard_finding_has_a_passage(compose, definition):
    stage = [] if definition is STAGE else [found("stage", "blastocyst")]
    for value in [choice.value for choice in definition.choices] or [30.0]:
        if value != "empty":
            last_line = compose(*stage, found(definition.code, value)).text.splitlines()[-1]
            assert last_line.endswith("].")


@pytest.mark.parametrize("stage", STAGES)
def test_no_passage_about_another_stage_is_cited(compose, stage):
    for passage in used(compose(found("stage", stage), found("diameter", 140.0))):
        assert f"stage={stage}" in passage.about or stage in passage.stages


def test_an_uncertain_stage_cites_nothing_that_depends_on_it(compose):
    stage = found("stage", "early-blastocyst", alternatives=("morula",))
    rationale = compose(stage, found("diameter", 140.0))
    assert "could also be Morula" in rationale.text
    assert [passage.about for passage in used(rationale)] == [("stage=?",)]


@pytest.mark.parametrize(
    ("code", "value", "other"),
    [("gardner-expansion", 3, 4), ("gardner-icm", "C", "B"), ("gardner-te", "A", "B")],
)
def test_an_uncertain_grade_cites_its_scale_and_not_one_value(compose, code, value, other):
    rationale = compose(found(code, value, alternatives=(other,)))
    assert [passage.about for passage in used(rationale)] == [(f"{code}=?",)]


def test_withheld_findings_share_their_reason_and_cite_nothing(compose):
    rationale = compose(*(found(code, withheld="The time is unknown") for code in ("t2", "t3")))
    assert rationale.text == "Withheld (t2, t3): The time is unknown."
    assert rationale.citations == ()


def test_a_plugins_own_finding_is_stated_without_a_borrowed_citation(compose):
    rationale = compose(found("halo", 0.5), found("symmetry", 1))
    assert rationale.text == "Halo width: 0.5.\nSymmetry class: Class 1."


def test_a_simulated_embryo_and_an_empty_analysis_say_so(compose):
    assert compose(simulated=True).text.splitlines() == [
        "Simulated images: this is not a real embryo.",
        "Nothing was measured.",
    ]


def test_a_whole_recording_repeats_no_passage_and_lists_just_what_it_cites(compose):
    rationale = compose(*FULL_RECORDING)
    assert all(rationale.text.count(each.text[:-1]) == 1 for each in used(rationale))
    marks = dict.fromkeys(re.findall(r"\[(.+?)\]", rationale.text))
    assert [citation.id for citation in rationale.citations] == list(marks)


def test_the_corpus_is_about_known_findings_and_gives_no_prognosis():
    known = {each.code + doubt for each in STANDARD_FINDINGS for doubt in ("", "=?")}
    known |= {f"{each.code}={c.value}" for each in STANDARD_FINDINGS for c in each.choices}
    for passage in load_passages():
        assert set(passage.about) <= known
        assert set(passage.stages) <= set(STAGES)
        assert not re.search("pregnan|implant|birth|ploid|viab|transfer", passage.text, re.I)


def test_meaning_ranks_the_passages_that_the_filter_allows(models_dir):
    texts = {"Cells divide in two.": "a", "The outer shell grows thin.": "a", "A thin zona.": "b"}
    passages = [
        Passage(text=text, about=(topic,), citation=RATIONALE.citations[0])
        for text, topic in texts.items()
    ]
    retriever = Retriever(passages, SentenceEncoder(models_dir))
    assert retriever.nearest("Thinning of the shell", ("a",)) == (passages[1], passages[0])
    assert retriever.nearest("Cell division", ("a",)) == (passages[0], passages[1])


def test_the_environment_cannot_send_retrieval_to_a_server(models_dir, monkeypatch):
    monkeypatch.setenv("CHROMA_API_IMPL", "chromadb.api.fastapi.FastAPI")
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("CHROMA_SERVER_HOST", "127.0.0.1")
        monkeypatch.setenv("CHROMA_SERVER_HTTP_PORT", str(server.getsockname()[1]))
        # In a process of its own, because ChromaDB reads its settings once.
        script = f"from {Composer.__module__} import *; Composer(Path({str(models_dir)!r}))"
        subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
        assert select.select([server], [], [], 0)[0] == []


def test_missing_models_name_the_command_that_fetches_them(tmp_path):
    with pytest.raises(EmbryonodeError, match="embryonode models pull"):
        Composer(tmp_path)
