"""What C-STORE costs with the index in PostgreSQL, where all machines share one writer's turn."""

import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy as sa
from structlog.testing import capture_logs

from benchmarks import intake, large_index
from benchmarks.rows import show, spread
from embryonode.config import Config
from embryonode.pipeline.arriving.listening import listening
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from embryonode.store.running.overview import overview
from tests.peers.postgres import running_postgres

ROWS = 50_000
ASSOCIATIONS = 4


def measure(export: Path, rounds: int, rows: int = ROWS) -> None:
    """The listener runs in this process, and the server on this machine, waiting for its disk."""
    with TemporaryDirectory() as scratch, running_postgres(durable=True) as server:
        config = Config(
            data_dir=Path(scratch, "var"),
            database_url=server.new_database(),
            dicom={"port": 0, "processes": 0},
        )
        with own(config.place) as store, capture_logs():
            large_index.fill(store, rows)
            with store.index.writing() as connection:
                connection.exec_driver_sql("ANALYZE")  # As its autovacuum would have.
            with listening(config, store, system_clock) as port:
                node = intake.Receiver("EMBRYONODE", port, lambda: overview(config.place).instances)
                out = Path(scratch, "dicom")
                runs = [
                    _run(store, node, intake.new_images(export, out, intake.IMAGES))
                    for _ in range(rounds)
                ]
    rate, ours, servers, turn, images = zip(*runs, strict=True)
    show(
        f"C-STORE on {ASSOCIATIONS}, TCP_NODELAY, index in PostgreSQL",
        spread(rate, "/s"),
        f"CPU for an image: {spread(ours, ' ms')} in the node, {spread(servers, ' ms')} in it",
        f"A commit holds the writer's turn {spread(turn, ' ms')}, for {spread(images, ' images')}",
    )


def _run(store, node, files):
    turns, writing = [], store.index.writing

    @contextmanager
    def timed():
        with writing() as connection:
            began = time.perf_counter()
            yield connection
        turns.append(time.perf_counter() - began)

    with store.index.reading() as connection:
        server = psutil.Process(connection.scalar(sa.text("SELECT pg_backend_pid()"))).parent()

    def core_seconds():
        family = (server, *server.children())
        return time.process_time(), sum(sum(each.cpu_times()[:4]) for each in family)

    store.index.writing, before = timed, core_seconds()
    rate = intake.storescu(node, files, ASSOCIATIONS, no_delay=True)
    store.index.writing, after = writing, core_seconds()
    costs = [1000 * (now - then) / len(files) for then, now in zip(before, after, strict=True)]
    return rate, *costs, 1000 * sum(turns) / len(turns), len(files) / len(turns)
