import numpy as np
import pytest
from scipy.special import softmax

from embryonode.training.calibration import fit_domain, fit_temperature
from embryonode.training.datasets import Example
from embryonode.training.evaluation import Evaluation, Table
from embryonode.training.scores import Scores, Verdict

CLASSES = ("a", "b", "c")


def scores(rows, scale=None):
    verdicts = [
        Verdict(Example((), "lab", embryo), frozenset(label), np.array(chances), withheld)
        for embryo, label, chances, withheld in rows
    ]
    return Scores.of(verdicts, CLASSES, scale or {name: name for name in CLASSES})


def test_a_long_recording_counts_as_one_embryo_and_withheld_counts_as_wrong():
    rows = [("long", "a", [1, 0, 0], False)] * 98
    rows += [("short", "a", [0, 1, 0], False), ("other", "b", [0, 1, 0], True)]
    assert (scores(rows).accuracy(), scores(rows).balanced_accuracy()) == pytest.approx(
        (0.98, 0.25)
    )
    assert scores(rows).confusion(["a", "b"]).tolist() == [[98, 1, 0], [0, 0, 1]]
    assert scores(rows).interval(Scores.accuracy) is None


def test_a_vague_label_is_scored_only_on_a_scale_where_it_is_exact():
    rows = [("e", "bc", [0.4, 0.3, 0.3], False)]
    assert len(scores(rows)) == 0
    assert scores(rows, {"a": "early", "b": "late", "c": "late"}).answer.tolist() == ["late"]


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    rows = [(str(n), "a", [0.9, 0.1, 0] if n < 6 else [0.1, 0.9, 0], False) for n in range(10)]
    assert scores(rows).calibration_error() == pytest.approx(0.3)
    low, high = scores(rows).interval(Scores.accuracy)
    assert 0.2 < low < 0.6 < high <= 1


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    truth = rng.multinomial(1, softmax(logits, axis=1)).astype(bool)
    assert fit_temperature(2.5 * logits, truth, np.ones(4000)) == pytest.approx(2.5, rel=0.12)


def test_the_domain_holds_a_new_source_and_not_what_is_unlike_all():
    rng = np.random.default_rng(0)
    check = fit_domain(rng.normal(size=(600, 20)), ["embryo"] * 600, list("abc" * 200))
    assert np.mean([check.strangeness(token) <= 1 for token in rng.normal(size=(300, 20))]) > 0.97
    assert check.strangeness(np.full(20, 3.0)) > 1


def test_a_laboratorys_text_stays_text_on_the_page(tmp_path):
    table = Table("Results", ["Source"], [["<script>alert(1)</script>"]])
    Evaluation("t", "m", [table]).write_page(tmp_path / "page.html")
    assert "&lt;script&gt;" in (tmp_path / "page.html").read_text()
