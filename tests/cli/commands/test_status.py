import json
import re
from datetime import UTC

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.store.assessed.embryos import Outcome
from embryonode.store.folder import own
from embryonode.store.place import Place
from embryonode.store.received.arrivals import Arrival, ToKeep, ToQuarantine
from embryonode.store.received.watched import Watched
from embryonode.store.tables import EmbryoState, objects
from embryonode.store.tables.keeping import expired
from tests.pipeline.images import LONG_AGO, encoded, image


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("embryonode.logs.configure", lambda: None)
    (tmp_path / "node.toml").write_text('time_zone = "Asia/Tokyo"')
    return lambda *words: CliRunner().invoke(app, [*words, "--config", str(tmp_path / "node.toml")])


@pytest.fixture
def store(tmp_path):
    """A failed embryo and a quarantined object."""
    part10 = encoded(image("[bold]E1"))
    instance = read_instance(part10, load_profiles(), calling_ae="PACS", site_zone=UTC)
    with own(Place(tmp_path / "var")) as store:
        store.objects.take_one(ToKeep(Arrival(part10, "PACS", LONG_AGO), instance, LONG_AGO))
        junk = Arrival(b"junk", "CT\x1b[2J", LONG_AGO)
        store.objects.take_one(ToQuarantine(junk, "It is not DICOM."))
        failure = Outcome(EmbryoState.FAILED, "The worker crashed.")
        store.embryos.conclude(store.embryos.load_if_due(1, LONG_AGO), failure, [], LONG_AGO)
        yield store


def test_before_any_node_has_run_there_is_nothing(run, tmp_path):
    status = json.loads(run("status", "--json").stdout)
    assert (status["instances"], status["running"]) == (0, False)
    assert "No node has run" in str(run("retry").exception)
    assert not (tmp_path / "var").exists()


def test_json_counts_the_images_and_gives_the_reasons(run, store):
    status = json.loads(run("status", "--json").stdout)
    assert (status["instances"], status["quarantined"], status["running"]) == (1, 1, True)
    assert status["embryos"]["failed"] == 1
    assert status["embryo_problems"][0]["reason"] == "The worker crashed."


def test_text_gives_the_reasons_in_local_time_and_a_senders_text_stays_text(run, store):
    text = run("status").stdout
    assert "1 stored, 1 quarantined" in text
    assert "Embryo 1 ([bold]E1): failed, last image received 2024-03-04 21:00:00" in text
    assert "The worker crashed." in text
    assert "It is not DICOM." in text
    assert "\x1b" not in text


def test_text_shows_a_full_disk_the_oldest_work_and_a_watched_folders_problem(run, store, tmp_path):
    (tmp_path / "node.toml").write_text(f"storage.min_free_megabytes = {1 << 40}")
    store.embryos.retry(LONG_AGO)
    Watched(store.index).tell("scope", {"Dish 4": "It has no spreadsheet."}, LONG_AGO)
    text = run("status").stdout
    assert "so images are refused. Make room in" in text
    assert re.search(r"Waiting +analyses: 1, the oldest for \d+ days", text)
    assert re.search(r"Watched folder scope, Dish 4: since .*\n  It has no spreadsheet.", text)


def test_what_retention_has_removed_is_neither_counted_nor_listed(run, store):
    with store.index.writing() as connection:
        everything = sa.select(*objects.c["fingerprint", "received_at"])
        connection.execute(sa.insert(expired).from_select(["fingerprint", "at"], everything))
    status = json.loads(run("status", "--json").stdout)
    assert (status["instances"], status["quarantined"], status["object_problems"]) == (0, 0, [])


def test_retry_makes_only_what_is_named_due_again(run, store):
    assert "analyses 0" in run("retry", "--embryo", "2").stdout
    assert "no destination named 'pax'" in str(run("retry", "--destination", "pax").exception)
    assert "now: analyses 1" in run("retry", "--embryo", "1").stdout
    assert json.loads(run("status", "--json").stdout)["embryos"]["waiting"] == 1


def test_only_a_held_embryo_can_be_discarded_and_status_says_how(run, store):
    assert "No embryo numbered 1 is held" in str(run("discard", "--embryo", "1").exception)
    store.embryos.retry(LONG_AGO)
    hold = Outcome(EmbryoState.HELD, "Two patients.")
    store.embryos.conclude(store.embryos.load_if_due(1, LONG_AGO), hold, [], LONG_AGO)
    assert "embryonode discard --embryo 1" in run("status").stdout
    assert "Images set aside: 1." in run("discard", "--embryo", "1").stdout
    assert "1 discarded" in run("status").stdout
