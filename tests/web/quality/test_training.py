from embryonode.learning import trainer
from embryonode.store.learnt.candidates import Candidates
from tests.learning.clinic import job_with_few_simulated_images, review


def test_a_training_from_the_console_ends_with_a_compared_candidate_that_is_not_live(
    app, stages, log_in, models_dir, monkeypatch, yielded
):
    monkeypatch.setattr(trainer, "_job", job_with_few_simulated_images)
    review(stages, range(1, 13), held_out=False)
    review(stages, range(13, 15), held_out=True)
    client = log_in("embryologist")
    client.post("/quality/models", data={"task": "quality"})
    app.state.learning.trainer.wait()
    [candidate] = client.get("/api/candidates").json()
    assert (candidate["state"], candidate["images"]) == ("ready", 12)
    assert "Too few cases: 2" in client.get("/quality/models").text
    assert (stages.config.data_dir / "models/1/model.onnx").is_file()
    assert Candidates(stages.store.index).promoted() == {}
    assert len(yielded) == 1
