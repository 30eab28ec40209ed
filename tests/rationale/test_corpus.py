import re
import select
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from benchmarks.accuracy.retrieval import QUESTIONS, misses
from embryonode.analysis.loading.plugins import load_plugins
from embryonode.domain.consensus import CHECKS, MEDIANS
from embryonode.ranking.criteria import CRITERIA
from embryonode.rationale import vectors
from embryonode.rationale.composer import Composer
from embryonode.rationale.corpus import load_passages
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.rationale.guidelines import Guidelines
from embryonode.sdk import Facts
from embryonode.sdk.standard import STAGE

PASSAGES = load_passages()
TOPICS = {topic for passage in PASSAGES for topic in passage.about}
DEFINITIONS = list(load_plugins().definitions.values())
RANKING_FLAGS = {"rank:order", "rank:disagreement", "rank:last-seen"}


@pytest.fixture(scope="module")
def guidelines(models_dir):
    return Guidelines(models_dir, None, pytest.fail)


@pytest.mark.parametrize("definition", DEFINITIONS, ids=lambda each: each.code)
def test_every_value_of_every_registered_finding_has_a_passage(definition):
    values = {f"{definition.code}={c.value}" for c in definition.choices if c.value != "empty"}
    assert definition.code in TOPICS or (values and values <= TOPICS)


def test_every_entry_of_the_laboratory_and_every_part_of_the_ranking_has_a_passage():
    assert set(Facts.model_fields) | RANKING_FLAGS | {f"rank:{each}" for each in CRITERIA} <= TOPICS


def test_passages_are_about_known_things():
    known = {each.code + doubt for each in DEFINITIONS for doubt in ("", "=?")}
    known |= {f"{each.code}={c.value}" for each in DEFINITIONS for c in each.choices}
    known |= {*Facts.model_fields, *RANKING_FLAGS, *(f"rank:{each}" for each in CRITERIA)}
    assert TOPICS - known == {"hours", "medians"}
    assert {s for each in PASSAGES for s in each.stages} <= {c.value for c in STAGE.choices}
    assert len({each.id for each in PASSAGES}) == len(PASSAGES)


def test_no_passage_is_a_quotation_and_only_two_sources_lack_a_doi():
    assert not [each for each in PASSAGES if re.search('["“”]', each.text)]
    lacking = {each.citation.id for each in PASSAGES if " doi:10." not in each.citation.source}
    assert lacking == {"asrm-grading", "rubio-2012"}


def test_the_passages_give_the_hours_that_are_compared_with():
    checks = {f"stage={each.stage}": each.hours for each in CHECKS[1:]}
    for topic, hours in (MEDIANS | checks).items():
        (passage,) = (each for each in PASSAGES if topic in each.about)
        assert re.findall(r"(\d+) h", passage.text) == [str(each) for each in dict.fromkeys(hours)]


def test_the_stored_embeddings_are_those_of_the_passages(models_dir):
    advice = "Run `python -m embryonode.rationale.vectors`."
    assert set(load_file(vectors.STORED)) == set(map(vectors.key, PASSAGES)), advice
    encoder = SentenceEncoder(models_dir)
    for passage, row in zip(PASSAGES[::9], vectors.embeddings(PASSAGES[::9], None), strict=True):
        assert np.dot(encoder(passage.searched), row) > 0.98


def test_search_keeps_finding_the_passages_that_it_was_tuned_on(guidelines):
    questions = QUESTIONS["first"]
    assert {each for right in questions.values() for each in right} <= {p.id for p in PASSAGES}
    assert len(misses(guidelines, questions)) <= 0.05 * len(questions)


def test_a_passage_must_hold_at_every_possible_stage(guidelines):
    def found(*stages):
        return {hit.passage.id for hit in guidelines.search("grade of the ICM", 50, stages)}

    assert "icm-a" in found("blastocyst", "early-blastocyst")
    assert "icm-a" not in found("4-cell") | found("early-blastocyst", "morula")
    assert "hours" in found("4-cell")


def test_the_environment_cannot_send_retrieval_to_a_server(models_dir, monkeypatch):
    monkeypatch.setenv("CHROMA_API_IMPL", "chromadb.api.fastapi.FastAPI")
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("CHROMA_SERVER_HOST", "127.0.0.1")
        monkeypatch.setenv("CHROMA_SERVER_HTTP_PORT", str(server.getsockname()[1]))
        # In a process of its own, because ChromaDB reads its settings once.
        script = f"from {Composer.__module__} import *; Composer(Path({str(models_dir)!r}))"
        subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
        assert select.select([server], [], [], 0)[0] == []
