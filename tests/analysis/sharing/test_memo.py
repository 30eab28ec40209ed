import numpy as np

from embryonode.analysis.sharing import memo
from embryonode.analysis.sharing.memo import KEPT_FOR_ANALYSES, Memo, digest_of_code
from embryonode.domain.results import SkippedImage
from embryonode.sdk import Location

KEY = bytes(range(240, 256))
SKIPPED = (SkippedImage(name="1", reason="It is cut short."),)


def written(value):
    first = Memo("makers")
    first.keep(KEY, value)
    return first.written()


def test_results_come_back_exactly_and_cannot_be_changed():
    tokens = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float16).T
    again = Memo("makers", written(tokens)).get(KEY)
    assert (again.dtype, again.tolist(), again.flags.writeable) == ("f2", tokens.tolist(), False)
    place = Memo("makers", written(Location(np.empty((0, 2), np.float32), "dark"))).get(KEY)
    assert (place.outline.shape, place.fault) == ((0, 2), "dark")


def test_what_other_models_worked_out_or_cannot_be_read_is_not_used():
    assert Memo("others", written(np.ones(1))).get(KEY) is None
    assert Memo("makers", written(np.ones(1))[:-5]).get(KEY) is None


def test_a_result_is_dropped_once_it_is_no_longer_asked_for():
    idle = busy = written(np.ones(1))
    for _ in range(KEPT_FOR_ANALYSES):
        asked = Memo("makers", busy)
        assert asked.get(KEY) == 1
        idle, busy = Memo("makers", idle).written(), asked.written()
    assert (len(Memo("makers", idle)), len(Memo("makers", busy))) == (0, 1)


def test_an_unreadable_plane_is_remembered_until_a_restart(monkeypatch):
    text = written(SKIPPED)
    assert Memo("makers", text).get(KEY) == SKIPPED
    monkeypatch.setattr(memo, "_THIS_PROCESS", "another")
    assert Memo("makers", text).get(KEY) is None


def test_a_memo_with_any_letter_changed_is_not_used():
    text = written(np.ones(3, np.float32))
    damaged = (text[:at] + chr(ord(text[at]) ^ 1) + text[at + 1 :] for at in range(len(text)))
    assert {len(Memo("makers", each)) for each in damaged} == {0}


def test_code_that_changes_under_one_version_has_another_digest(tmp_path, monkeypatch):
    (tmp_path / "pulled/inner").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for side in (224, 224, 256):
        (tmp_path / "pulled/inner/crop.py").write_text(f"SIDE = {side}")
        digests.append(digest_of_code(("pulled",)))
    assert digests[0] == digests[1] != digests[2]
