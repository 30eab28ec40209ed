"""From signed reviews to a live model and back, with the real plugins."""

from functools import partial

import pytest
from typer.testing import CliRunner

from embryonode.analysis.worker import warm_runner
from embryonode.cli import app
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.store.learnt.candidates import Candidates, live_models
from embryonode.store.people.audit import AuditTrail
from embryonode.training.tasks import trainable
from tests.learning.clinic import review
from tests.pipeline.laboratory import ADA


@pytest.fixture
def command(lab, tmp_path):
    (tmp_path / "node.toml").write_text("")

    def command(*words):
        words = [*map(str, words), "--config", str(tmp_path / "node.toml")]
        return CliRunner().invoke(app, words, catch_exceptions=False).output

    return command


def test_a_clinic_trains_promotes_and_rolls_back(lab, command, models_dir):
    data_dir, candidates = lab.config.data_dir, Candidates(lab.store.index)
    runner = warm_runner(models_dir, partial(live_models, lab.config.place, {}), {})

    def model_in_use():
        runs = runner.analyse(lab.desk.case(2).record).plugins
        return next(run.models[0].sha256 for run in runs if run.name == "quality")

    review(lab, range(1, 19), held_out=False)
    shipped, signed = model_in_use(), lab.desk.case(2).report
    assert "18 to learn from" in command("train", "quality", "--from-reviews", "--simulated", 0)
    assert not list((data_dir / "training").iterdir())
    assert (data_dir / "models/1/evaluation.html").exists()
    assert [each for each in data_dir.rglob("*") if each.stat().st_mode & 0o077] == []
    with pytest.raises(EmbryonodeError, match="Too few cases: 0"):
        command("models", "promote", "quality")
    assert model_in_use() == shipped

    review(lab, range(19, 39), held_out=True)
    assert "Wrong, and sure" in command("models", "promote", "quality")
    assert model_in_use() == Bundle.open(data_dir / "models/1").identity.sha256 != shipped
    assert lab.desk.case(2).report == signed

    lab.desk.retract(1, ADA, "The wrong dish.")
    assert "1 has since been withdrawn" in candidates.promoted()["quality"].warning
    command("models", "rollback", "quality")
    assert model_in_use() == shipped
    with pytest.raises(EmbryonodeError, match="withdrawn"):
        command("models", "promote", "quality")
    with pytest.raises(EmbryonodeError, match="nothing to undo"):
        command("models", "rollback", "quality")
    trail = AuditTrail(lab.store.index).find(actor="the command line")
    actions = [each.action for each in trail.values()]
    assert actions == ["model-rolled-back", "model-promoted", "training-started"]


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("blastocyst", "cannot learn from reviews"),
        ("localiser", "cannot learn from reviews"),
        ("quality", "come from 1 patients .* 1 to learn from"),
        ("gardner", "come from 1 patients"),
        ("staging", "come from 1 patients"),
    ],
)
def test_a_training_that_cannot_be_done_says_why(lab, command, task, reason):
    review(lab, [1], held_out=False)
    with pytest.raises(EmbryonodeError, match=reason):
        command("train", task, "--from-reviews", "--simulated", 0)
    with pytest.raises(EmbryonodeError, match=f"no trained {task} candidate"):
        command("models", "promote", task)


def test_each_task_knows_which_signed_values_it_can_learn():
    te, stage = trainable("gardner").reviewed["gardner-te"], trainable("staging").reviewed["stage"]
    assert (te("C"), te("D"), stage("8+-cell"), stage("4AA")) == (True, False, True, False)
