from benchmarks.console import store


def test_the_console_shows_the_store_that_its_benchmark_makes(
    stages, log_in, tmp_path, monkeypatch
):
    monkeypatch.setattr(store, "RECORDINGS", 1)
    monkeypatch.setattr(store, "TIME_POINTS", 20)
    store.fill(stages.store, stages.config, tmp_path / "scratch", 1 + 2 * store.CYCLE)
    client = log_in()
    assert client.get("/api/worklist").json()["counts"]["all"] == 3
    assert len(client.get("/api/cohorts/3").json()["embryos"]) == store.CYCLE
    assert len(client.get("/api/embryos/1/recording").json()["frames"]) == 20
