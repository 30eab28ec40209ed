"""Composes and encodes a made-up report at the start, so that no embryo pays for a first use."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from embryonode.config import Config
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.domain.results import Analysis, PluginRun, Rationale
from embryonode.rationale.composer import Composer
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.bundle import bundle
from embryonode.report.versions import issue
from embryonode.sdk import Finding
from embryonode.sdk.standard import STAGE

_FINISH_SECONDS = 10
_RECORD = EmbryoRecord(
    specimen=Specimen(uid="2.25.1", identifier="rehearsal"),
    stacks=(FocalStack(planes=(Image(path=Path(), name="", fingerprint=""),)),),
)
_ANALYSIS = Analysis(
    findings=(Finding(code="stage", value="blastocyst", confidence=0.9, plugin="staging"),),
    definitions=(STAGE,),
    plugins=(PluginRun(name="staging", version="1"),),
)


class LateComposer:
    """It needs the plugins' passages, and the node's start must not wait for plugins to load."""

    def __init__(self, make: Callable[[], Composer]) -> None:
        self._make, self._turn = make, threading.Lock()
        self._composer: Composer | None = None

    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale:
        with self._turn:
            return self._made().compose(analysis, specimen)

    def rehearse(self) -> None:
        """Without the language model, which would keep an embryo waiting."""
        with self._turn:
            self._made().statements(_ANALYSIS, _RECORD.specimen)

    def _made(self) -> Composer:
        self._composer = self._composer or self._make()
        return self._composer


@contextmanager
def rehearsing(config: Config, composer: LateComposer) -> Iterator[Callable[[], bool]]:
    """In the background. Gives a probe of whether it is over."""

    def rehearse() -> None:
        with suppress(Exception):  # The first embryo meets the same fault, and records it.
            said, now = Rationale(text="None."), datetime.now(UTC)
            report = issue(_RECORD, _ANALYSIS, said, version=1, issued_at=now)
            if config.destinations:
                encode(report)
                bundle(report)
            composer.rehearse()
        gc.collect()
        gc.freeze()  # Walking all that has been imported would pause a report now and then.

    thread = threading.Thread(target=rehearse, name="rehearsal", daemon=True)
    thread.start()
    try:
        yield lambda: not thread.is_alive()
    finally:
        thread.join(_FINISH_SECONDS)
