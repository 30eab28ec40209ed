"""Runs one plugin as the node does, after only those whose findings it needs."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from embryonode.analysis.allowance import ALLOWANCE, Allowance
from embryonode.analysis.loading.offers import Offer
from embryonode.analysis.loading.plugins import Plugins, load_plugins
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.errors import EmbryonodeError
from embryonode.models import install
from embryonode.progress import Progress, silent
from embryonode.sdk import Analyser, Explainer, Finding
from embryonode.testing.samples import Sample
from embryonode.testing.subjects import Subject


@dataclass(frozen=True)
class Trial:
    record: EmbryoRecord
    given: Analysis
    """What the plugins that it needs found."""
    analysis: Analysis
    seconds: float
    peak_megabytes: float | None
    """None for a built-in, which has no process of its own."""

    @property
    def failure(self) -> str | None:
        return next((run.failure for run in self.analysis.plugins if run.failure), None)

    @property
    def findings(self) -> dict[str, Finding]:
        return {finding.code: finding for finding in self.analysis.findings}


class Bench:
    """Each starts with a new process and empty caches. Use it in a `with`."""

    def __init__(self, subject: Subject, progress: Progress = silent) -> None:
        self.subject, self._progress = subject, progress
        # As a shadow it reads the others' findings, and reports even a code that they provide.
        table = subject.table.model_copy(update={"enabled": True, "shadow": True})
        tables = {**subject.config.plugins, subject.name: table}
        self._open = ExitStack()
        self._folder = Path(self._open.enter_context(TemporaryDirectory()))
        self._node = self._open.enter_context(load_plugins(subject.sources, tables))
        self._own = self._node.shadows[subject.name]
        self._runner = self._runner_of(self._node)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    @property
    def load_failure(self) -> str | None:
        return next(iter(self._own.failures.values()), None)

    @property
    def offers_work(self) -> bool:
        """Definitions alone are none."""
        return any(
            o.analysers or o.explainers or o.tasks or o.guidance or o.readers or o.destinations
            for o in self._own.offers
        )

    @property
    def failure_when_primary(self) -> str | None:
        """A shadow reads finished findings, so only going live shows a cycle through the others."""
        picked = dict.fromkeys(self._own.reporters, self.subject.name)
        live = Plugins([*self._node.offers, *self._own.offers], {}, picked, self._own.definitions)
        return next(filter(None, (live.failures.get(each.name) for each in self.analysers)), None)

    @property
    def analysers(self) -> Sequence[Analyser]:
        return self._own.analysers

    def analyse(
        self, embryo: Sample | Path | str, given: Iterable[Finding] | None = None
    ) -> dict[str, Finding]:
        """Its findings by code. `given` stands in for the findings of the plugins that it needs."""
        others = None if given is None else Analysis(findings=(*given,), definitions=(), plugins=())
        trial = self.run(self.record_of(embryo), others)
        if trial.failure:
            raise EmbryonodeError(f"The plugin '{self.subject.name}' failed: {trial.failure}")
        return trial.findings

    def record_of(self, embryo: Sample | Path | str) -> EmbryoRecord:
        if isinstance(embryo, Sample):
            return embryo.saved(self._folder)
        from embryonode.exports.reading import Context, read_embryos  # Slow, and seldom needed.

        found = read_embryos([Path(embryo)], Context())
        if len(found) != 1:
            raise EmbryonodeError(f"{embryo} holds {len(found)} embryos. Name one at a time.")
        return found[0].record

    def run(self, record: EmbryoRecord, given: Analysis | None = None, share: float = 1) -> Trial:
        """It is stopped after this `share` of its time limit."""
        given = given or self._needed_findings(record)
        process = self._node.processes.get(self.subject.name)
        for each in filter(None, (process, self._node.networks.get(self.subject.name))):
            each.pause.note_answer()  # The node would rest it after a few crashes.
        with _time_limit_times(share), ExitStack() as measuring:
            costs = measuring.enter_context(process.measured()) if process else []
            began = time.monotonic()
            analysis = self._runner.shadow(record, given, self.subject.name)
            seconds = time.monotonic() - began
        peak = max((cost.peak_megabytes for cost in costs), default=None)
        return Trial(record, given, analysis, seconds, peak)

    def explainable_by(self, explainer: Explainer) -> Runner:
        """The plugin beside this explainer alone."""
        own = [replace(offer, explainers=()) for offer in self._own.offers]
        offers = [*own, Offer(explainer.name, False, explainers=[explainer])]
        return self._runner_of(
            Plugins(offers, {}, {}, self._own.definitions, networks=self._node.networks)
        )

    def _runner_of(self, plugins: Plugins) -> Runner:
        return Runner(plugins, self.subject.config.models_dir, self.subject.config.models)

    def _needed_findings(self, record: EmbryoRecord) -> Analysis:
        wanted = {code for analyser in self.analysers for code in analyser.needs}
        wanted -= self._own.reporters.keys()
        needed = set()
        for analyser in reversed(self._node.analysers):
            if analyser.name in map(self._node.reporters.get, wanted):
                needed.add(analyser.name)
                wanted.update(analyser.needs)
        offers = [o for o in self._node.offers if any(a.name in needed for a in o.analysers)]
        if offers:
            install.pull(self.subject.config.models_dir, progress=self._progress)
        analysis = self._runner.analyse(record, only=[offer.plugin for offer in offers])
        if failed := next((run for run in analysis.plugins if run.failure), None):
            raise EmbryonodeError(
                f"'{self.subject.name}' needs '{failed.name}', which failed: {failed.failure}"
            )
        return analysis


@contextmanager
def _time_limit_times(share: float) -> Iterator[None]:
    token = ALLOWANCE.set(Allowance(patience=share))
    try:
        yield
    finally:
        ALLOWANCE.reset(token)
