import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from embryonode.store.database import group_commit
from embryonode.store.database.group_commit import GroupCommit
from tests.peers.waiting import wait_for


def submitted_during_a_commit(requests, fault):
    """Their futures, and each group that was tried after the first."""
    go, groups = threading.Event(), []

    def commit(items):
        groups.append(sorted(items))
        go.wait(30)
        if "bad" in items:
            raise fault
        return [each.upper() for each in items]

    commits = GroupCommit(commit)
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        pool.submit(commits.submit, lambda: ["first"])
        wait_for(lambda: groups, "the first commit")
        futures = [pool.submit(commits.submit, each.copy) for each in requests]
        wait_for(lambda: len(commits._waiting) == len(requests), "all to wait")
        go.set()
    return futures, groups[1:]


def test_those_who_come_during_a_commit_share_the_next_and_get_their_own_results():
    futures, groups = submitted_during_a_commit([["a", "b"], ["c"], ["d"]], None)
    assert [each.result() for each in futures] == [["A", "B"], ["C"], ["D"]]
    assert groups == [["a", "b", "c", "d"]]


@pytest.mark.parametrize(
    ("prepared", "expected"),
    [(["slow"], [["quick", "slow"]]), ([], [["quick"]]), (None, [["quick"]])],
    ids=["ready", "nothing to commit", "failed"],
)
def test_a_commit_waits_for_one_who_is_preparing(prepared, expected, monkeypatch):
    monkeypatch.setattr(group_commit, "PATIENCE_SECONDS", 30)
    began, go, groups = threading.Event(), threading.Event(), []
    commits = GroupCommit(lambda items: groups.append(items) or items)
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(commits.submit, lambda: (began.set(), go.wait(30), [*prepared])[2])
        assert began.wait(30)
        quick = pool.submit(commits.submit, lambda: ["quick"])
        wait_for(lambda: commits._has_leader, "the quick one to wait")
        go.set()
        assert quick.result(20) == ["quick"]
    assert groups == expected
    assert isinstance(slow.exception(), TypeError) or slow.result() == prepared


def test_a_commit_waits_only_so_long():
    began, go, commits = threading.Event(), threading.Event(), GroupCommit(list)
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(commits.submit, lambda: (began.set(), go.wait(30), ["slow"])[2])
        assert began.wait(30)
        assert pool.submit(commits.submit, lambda: ["quick"]).result(20) == ["quick"]
        go.set()
    assert slow.result() == ["slow"]


def test_one_senders_fault_is_not_anothers():
    (good, bad), _ = submitted_during_a_commit([["a"], ["bad"]], ValueError("odd"))
    assert good.result() == ["A"]
    with pytest.raises(ValueError, match="odd"):
        bad.result()


def test_nobody_is_told_of_success_when_the_storage_fails():
    futures, groups = submitted_during_a_commit([["a"], ["bad"]], OSError("full"))
    assert ([type(each.exception()) for each in futures], len(groups)) == ([OSError] * 2, 1)
