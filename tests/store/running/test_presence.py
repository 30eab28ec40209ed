from contextlib import ExitStack
from dataclasses import replace

import pytest
import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.store.database import index
from embryonode.store.folder import join, node_is_running, own, visit
from embryonode.store.place import Place
from embryonode.store.running import presence
from embryonode.store.tables import embryos
from tests.peers.waiting import free_port, wait_for
from tests.store.rows import ROW

WORK = [f"analysis {number}" for number in range(200)]


@pytest.fixture
def shared(tmp_path, postgres):
    return Place(tmp_path / "var", postgres.new_database())


def share_of(worker):
    return {each for each in WORK if worker.has_share(each)}


def test_a_node_is_listed_exactly_while_it_runs(place):
    with join(place, ["web", "worker"]) as (store, me):
        assert store.nodes.alive() == [me.node]
        assert me.node.roles == ("worker", "web")
    wait_for(lambda: not node_is_running(place), "its session to end")


def test_workers_divide_all_work_and_only_a_leavers_share_moves(shared):
    with ExitStack() as stack:
        first, second = (stack.enter_context(join(shared, ["worker"]))[1] for _ in range(2))
        _, intake = stack.enter_context(join(shared, ["intake"]))
        with join(shared, ["worker"]) as (_, third):
            workers = (first, second, third)
            wait_for(lambda: sum(len(share_of(each)) for each in workers) == 200, "agreement")
            shares = [*map(share_of, workers)]
            assert set().union(*shares) == set(WORK)
            assert min(map(len, shares)) > 30
            assert not share_of(intake)
        wait_for(lambda: share_of(first) | share_of(second) == set(WORK), "the takeover")
        assert (shares[0] <= share_of(first), shares[1] <= share_of(second)) == (True, True)


def test_a_claim_excludes_others_until_its_worker_is_presumed_dead(shared, monkeypatch):
    def is_granted():
        with other.claiming("deliver:ehr") as granted:
            return granted

    with join(shared, ["worker"]) as (_, other):
        monkeypatch.setattr(presence, "PRESUMED_DEAD_SECONDS", 2)
        monkeypatch.setattr(presence._Session, "keep_alive", lambda self, stopping: None)
        with join(shared, ["worker"]) as (_, frozen), frozen.claiming("deliver:ehr") as granted:
            assert (granted, is_granted()) == (True, False)
            wait_for(is_granted, "the claim to lapse")
            wait_for(lambda: share_of(other) == set(WORK), "the takeover")


def test_tables_are_not_changed_under_a_running_node(shared, monkeypatch):
    with join(shared, ["worker"]):
        monkeypatch.setattr(index, "SCHEMA_REVISION", "9999")
        with pytest.raises(EmbryonodeError, match="Stop those"), own(shared):
            pass


@pytest.mark.parametrize("opening", [own, visit])
def test_a_folder_is_opened_only_with_its_own_index(shared, tmp_path, opening):
    lone = Place(tmp_path / "lone")
    with own(shared), own(lone):
        pass
    for mistaken, cause in [
        (replace(shared, database_url=None), "Set EMBRYONODE_DATABASE_URL"),
        (replace(shared, data_dir=tmp_path / "unmounted"), "not the data folder of this database"),
        (replace(shared, data_dir=lone.data_dir), "has its index in SQLite"),
    ]:
        with pytest.raises(EmbryonodeError, match=cause), opening(mistaken):
            pass


def test_an_empty_database_is_refused_for_a_folder_in_use(shared, postgres):
    with own(shared):
        pass
    another = replace(shared, database_url=postgres.new_database())
    with pytest.raises(EmbryonodeError, match="is empty"), own(another):
        pass


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://u:hunter2@127.0.0.1/d", "postgresql://u:hunter2@127.0.0.1:{}/d"]
)
def test_a_bad_url_is_named_without_its_password(tmp_path, url):
    place = Place(tmp_path, url.format(free_port()))
    with pytest.raises((EmbryonodeError, OSError), match=r"look like|refused") as fault, own(place):
        pass
    assert "hunter2" not in f"{fault.value} {place}"


def test_a_senders_nul_can_be_stored(place):
    with own(place) as store, store.index.writing() as connection:
        row = ROW | {"identifier": "E\x001", "last_received_at": sa.func.now()}
        connection.execute(sa.insert(embryos).values(row))
        assert connection.scalar(sa.select(embryos.c.id).where(embryos.c.identifier == "E\x001"))


def test_a_database_made_without_a_locale_keeps_any_name_and_one_that_cannot_is_refused(
    tmp_path, postgres
):
    row = ROW | {"identifier": "Đặng ≥ 1", "last_received_at": sa.func.now()}
    place = Place(tmp_path / "var", postgres.new_database("SQL_ASCII"))
    with own(place) as store, store.index.writing() as connection:
        connection.execute(sa.insert(embryos).values(row))
        assert connection.scalar(sa.select(embryos.c.identifier)) == row["identifier"]
    place = Place(tmp_path / "new", postgres.new_database("LATIN1"))
    with pytest.raises(EmbryonodeError, match="is in LATIN1"), own(place):
        pass
