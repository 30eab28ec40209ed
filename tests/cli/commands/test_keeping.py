import io
import os

import pytest

from embryonode.learning.attempts import attempt
from embryonode.store.folder import own
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.place import Place
from tests.store.keeping.clinic import ALMA, BEA, Clinic, of


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    monkeypatch.setattr("embryonode.logs.configure", lambda: None)
    monkeypatch.chdir(tmp_path)
    with own(Place(tmp_path / "var")) as store:
        clinic = Clinic(tmp_path, store)
        clinic.photograph("E1", 30, 44, **of(ALMA))
        clinic.photograph("B1", 44, **of(BEA))
        clinic.run()
        yield clinic


def test_erase_shows_whom_it_found_and_asks_first(clinic, run, monkeypatch):
    for options, answer in (((), "n\n"), ((), ""), (("--dry-run", "--yes"), "")):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        _, shown, _ = run("erase", "--patient-id", " MRN-4711", *options)
        assert "MRN-4711 (no issuer) Testerson^Alma, born 1987-06-05" in shown
        assert len(clinic.files()) == 3
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    status, shown, _ = run("erase", "--patient-id", "MRN-4711")
    assert (status, len(clinic.files())) == (0, 1)
    assert "the reports that went to export" in shown


def test_a_mistyped_id_is_an_error_and_a_near_miss_is_named(clinic, run):
    status, shown, problem = run("erase", "--patient-id", "mrn-4711", "--yes")
    assert (status, len(clinic.files())) == (1, 3)
    assert "Left alone  MRN-4711" in shown
    assert "holds nothing under that patient ID" in problem


def test_erase_waits_for_no_training_that_has_copies_of_her_images(clinic, run, tmp_path):
    with attempt(tmp_path / "var", Candidates(clinic.store.index), "quality", clinic.by):
        assert "A training is running" in run("erase", "--patient-id", "MRN-4711", "--yes")[2]
    assert len(clinic.files()) == 3


def test_prune_says_what_it_would_remove(clinic, run, tmp_path):
    assert "kept for ever" in run("prune")[1]
    (tmp_path / "node.toml").write_text("[storage]\nkeep_images_days = 30")
    assert "images 3 (of embryos 2)" in run("prune", "--config", "node.toml", "--dry-run")[1]
    assert len(clinic.files()) == 3
    assert run("prune", "--config", "node.toml")[1].startswith("Removed")
    assert clinic.files() == set()


def test_backup_and_restore_by_relative_paths(clinic, run, tmp_path):
    (tmp_path / "new.toml").write_text('data_dir = "new"')
    assert "files 5" in run("backup", "my backup?")[1]
    assert "newly copied 0" in run("backup", "my backup?")[1]
    assert run("restore", "my backup?", "--check")[1].startswith("Whole")
    assert "no whole backup" in run("restore", "var", "--config", "new.toml")[2]
    assert run("restore", "my backup?", "--config", "new.toml")[1].startswith("Restored")
    assert len(list((tmp_path / "new").rglob("*.dcm"))) == 3


def test_root_may_look_at_another_users_store_and_not_write_in_it(
    clinic, run, tmp_path, monkeypatch
):
    if os.geteuid() == 0:
        os.chown(clinic.store.place.sqlite_file, 65534, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert run("status")[0] == 0
    assert "Run this as that user" in run("backup", "backup")[2]
    assert not (tmp_path / "var/keeping.lock").exists()
