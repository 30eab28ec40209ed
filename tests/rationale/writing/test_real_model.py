import multiprocessing
import time

import pytest

from embryonode.domain.embryo import Specimen
from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import sha256_of
from embryonode.models.install import pull_language_model
from embryonode.models.language import LANGUAGE_MODELS
from embryonode.rationale.composer import Composer
from embryonode.rationale.settings import RationaleSettings
from embryonode.rationale.writing import open_writer
from embryonode.rationale.writing.rewriter import LEAST_SECONDS
from embryonode.sdk import Finding
from tests.rationale.writing.finding_sets import analysis_of
from tests.requirements import library

SPECIMEN = Specimen(uid="1.2.3", identifier="E1")


@pytest.fixture(scope="module")
def model(models_dir):
    library("llama_cpp", extra="llm")
    small = LANGUAGE_MODELS["small"]
    path = small.path(models_dir)
    return path if path.is_file() else pull_language_model(small, models_dir)


def test_a_real_model_rewords_in_its_own_process_and_its_death_loses_no_report(
    model, models_dir, composer
):
    good = analysis_of(Finding(code="quality", value="good", confidence=0.93))
    graded = analysis_of(Finding(code="gardner", value="4AB", confidence=0.88))
    before = set(multiprocessing.active_children())
    settings = RationaleSettings(model=model, threads=1, budget_seconds=120)
    with open_writer(settings, models_dir) as writer:
        writing = Composer(models_dir, writer=writer)
        rationale = writing.compose(good, SPECIMEN)
        assert rationale.text != composer.compose(good, SPECIMEN).text
        assert "93%" in rationale.text
        assert f"{model.stem} (SHA-256 {sha256_of(model)})" in rationale.written_by

        (process,) = set(multiprocessing.active_children()) - before
        process.kill()
        process.join()
        assert writing.compose(good, SPECIMEN) == rationale
        statement = composer.statements(graded, SPECIMEN)[0]
        assert writer.draft(statement, time.monotonic() + LEAST_SECONDS + 0.1) is None
    assert set(multiprocessing.active_children()) == before


def test_without_a_model_there_is_no_writer(tmp_path):
    with open_writer(RationaleSettings(), tmp_path) as writer:
        assert writer is None


def test_a_missing_model_is_refused_at_the_start(tmp_path):
    settings = RationaleSettings(model=tmp_path / "absent.gguf")
    with pytest.raises(EmbryonodeError, match=r"absent\.gguf.*models pull"):
        open_writer(settings, tmp_path).__enter__()


def test_a_file_that_was_cut_short_is_refused_at_the_start(model, tmp_path):
    with model.open("rb") as file:
        (tmp_path / "short.gguf").write_bytes(file.read(3 << 20))
    with pytest.raises(EmbryonodeError, match=r"short\.gguf, which llama\.cpp could not run"):
        open_writer(RationaleSettings(model=tmp_path / "short.gguf"), tmp_path).__enter__()


def test_a_language_model_from_a_folder_must_have_the_pinned_hash(tmp_path):
    library("llama_cpp", extra="llm")
    small = LANGUAGE_MODELS["small"]
    (tmp_path / small.config.filename).write_text("{}")
    with pytest.raises(EmbryonodeError, match="not the pinned"):
        pull_language_model(small, tmp_path / "models", source=tmp_path)
    assert not list((tmp_path / "models").iterdir())
