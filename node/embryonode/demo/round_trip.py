"""Sends embryos to a real node by C-STORE, and collects what it reports."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from embryonode.config import Config
from embryonode.domain.cohort import Summary
from embryonode.domain.results import Report
from embryonode.exports.reading import SourceEmbryo
from embryonode.exports.writing.conversion import convert, convert_entries
from embryonode.intake.listener import Listener
from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.node import Node, running_node
from embryonode.pipeline.reporting.summarising import Summarising
from embryonode.progress import Progress
from embryonode.ranking.settings import CohortSettings
from embryonode.store.received.content import fingerprint_of
from embryonode.store.running.overview import Overview, overview
from embryonode.store.tables import EmbryoState
from embryonode.transport.dimse import store_files
from embryonode.web.server import running_console

LOOPBACK = "127.0.0.1"
PACS_FOLDER = "pacs"
EXPORT_FOLDER = "export"


@dataclass(frozen=True)
class RoundTrip:
    reports: list[tuple[str, Report]]
    """The newest of each embryo that has one, with where its images came from."""
    summaries: list[Summary]
    status: Overview
    config: Config
    node: Node
    address: str
    """The console's."""


@contextmanager
def round_trip(
    embryos: Iterable[SourceEmbryo],
    *,
    scratch: Path,
    out: Path,
    problem: Callable[[str], None],
    progress: Progress,
) -> Iterator[RoundTrip]:
    """The node and the PACS keep running until the block ends."""
    sources = {}
    with _small_pacs(out / PACS_FOLDER) as pacs_port:
        config = _configuration(scratch / "node", out / EXPORT_FOLDER, pacs_port)
        progress("Starting the node", 0, 0)
        with running_node(config) as node, running_console(config, logging.ERROR) as console:
            for embryo in embryos:
                sources[embryo.record.specimen.uid] = embryo.source
                files = _as_dicom(embryo, scratch / "dicom", problem, progress)
                _send(files, config, node, problem, progress)
            _when_settled(config, progress)
            summarise_now(config, node)
            status = _when_settled(config, progress)
            reports, summaries = node.store.reports.current(), node.store.cohorts.current()
            named = [(sources.get(r.specimen.uid, r.specimen.identifier), r) for r in reports]
            yield RoundTrip(named, summaries, status, config, node, console.address())


@contextmanager
def _small_pacs(folder: Path) -> Iterator[int]:
    def receive(encoded: bytes | Path, calling_ae: str, called_ae: str) -> None:
        assert isinstance(encoded, bytes)  # It has no folder to spool in.
        (folder / f"{fingerprint_of(encoded)[:16]}.dcm").write_bytes(encoded)

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    pacs = Listener("PACS", LOOPBACK, 0, receive)
    pacs.start()
    try:
        yield pacs.port
    finally:
        pacs.stop()


def _configuration(data_dir: Path, export: Path, pacs_port: int) -> Config:
    pacs = {"kind": "dicom", "ae_title": "PACS", "host": LOOPBACK, "port": pacs_port}
    folder = {"kind": "folder", "path": export}
    return Config.model_validate(
        {
            "data_dir": data_dir,
            "dicom": {"port": 0, "quiet_seconds": 1, "processes": 0},
            "web": {"port": 0, "idle_minutes": 720},
            "cohort": {"quiet_seconds": 86400},
            "explanations": {"automatic": False},
            "destinations": [
                {"name": "pacs", "max_attempts": 2, **pacs},
                {"name": "export", "max_attempts": 2, **folder},
            ],
        }
    )


def _as_dicom(
    embryo: SourceEmbryo, folder: Path, problem: Callable[[str], None], progress: Progress
) -> list[Path]:
    planes = [plane for stack in embryo.record.stacks for plane in stack.planes]
    if planes[0].dicom:
        return [*dict.fromkeys(plane.path for plane in planes), *embryo.entries]
    images = convert(embryo.record, folder, problem=problem, progress=progress)
    return images + convert_entries(embryo.record.specimen, folder, now=system_clock())


def _send(
    files: list[Path],
    config: Config,
    node: Node,
    problem: Callable[[str], None],
    progress: Progress,
) -> None:
    outcomes = store_files(
        files,
        host=LOOPBACK,
        port=node.port,
        called_ae=config.dicom.ae_title,
        calling_ae="INCUBATOR",
        timeout_seconds=30,
        associations=2,
    )
    for done, outcome in enumerate(outcomes, start=1):
        progress("Sending to the node", done, len(files))
        if outcome.problem:
            problem(f"{outcome.path}: {outcome.problem}.")


def summarise_now(config: Config, node: Node) -> None:
    """A node waits in case more of a dish is coming. Here it is known that no more is."""
    at_once = config.model_copy(update={"cohort": CohortSettings(quiet_seconds=0)})
    summarising = Summarising(at_once, node.store, system_clock)
    for cohort in summarising.due(system_clock()):
        summarising.summarise(cohort)


def _when_settled(config: Config, progress: Progress) -> Overview:
    """It ends, since analyses and deliveries are limited in time and in attempts."""
    while True:
        status = overview(config.place)
        waiting, total = status.embryos[EmbryoState.WAITING], sum(status.embryos.values())
        if status.is_settled:
            return status
        progress("Analysing and reporting", total - waiting, total)
        time.sleep(0.2)
