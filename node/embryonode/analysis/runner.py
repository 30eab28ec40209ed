"""Runs every analyser on an embryo. One that fails is recorded, and the others go on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

import cv2
import numpy as np

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.checks import checked_chances, checked_findings
from embryonode.analysis.embryo import AnalysedEmbryo
from embryonode.analysis.loading.plugins import Plugins, describe
from embryonode.analysis.loading.settings import family
from embryonode.analysis.lookout import vetted
from embryonode.analysis.sealed import Record, SealedRecord
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.analysis.sharing.time_points import StoredTimePoint
from embryonode.analysis.vendors_model import VendorsModel
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.domain.results import Analysis, PluginRun
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.progress import Progress, silent
from embryonode.sdk import BatchPredictor, Explanation, Finding, Guidance


class Runner:
    """`replacements` names bundles to use in place of the plugins' own, by model name.

    `current`, if given, is asked for them before each job, since a model may have been promoted.
    """

    def __init__(
        self,
        plugins: Plugins,
        models_dir: Path,
        replacements: Mapping[str, Path] | None = None,
        *,
        current: Callable[[], Mapping[str, Path]] | None = None,
    ) -> None:
        self._plugins = plugins
        self._work = SharedWork(models_dir)
        self._current = current or (lambda: self._replacements)
        self._replacements: Mapping[str, Path] = {}
        self._models: dict[tuple[str, Path], BundledModel] = {}
        self._last_memo = ""
        self.use(replacements or {})

    def use(self, replacements: Mapping[str, Path]) -> None:
        """The shared work stays cached, and so do the models that remain."""
        changed = dict(replacements.items() ^ self._replacements.items())
        for name, folder in replacements.items() - self._replacements.items():
            if (held := Bundle.open(folder).manifest.name) != name:
                raise EmbryonodeError(f"{folder} holds a {held} model, not {name}.")
        self._replacements = dict(replacements)
        self._models = {
            key: model
            for key, model in self._models.items()
            if model.bundle.manifest.name not in changed
        }

    def load_ahead(self) -> None:
        """Begin to load the shared networks on another core, while the caller goes on importing."""
        self._work.load_ahead()

    def warm_up(self) -> None:
        """Load the built-in models by analysing a blank image, so that no embryo waits for that."""
        with TemporaryDirectory() as scratch:
            path = Path(scratch) / "blank.png"
            cv2.imwrite(str(path), np.full((64, 64), 128, np.uint8))
            stack = FocalStack(planes=(Image(path=path, name=path.name, fingerprint="blank"),))
            record = EmbryoRecord(specimen=Specimen(uid="", identifier=""), stacks=(stack,))
            self.analyse(record, only=[o.plugin for o in self._plugins.offers if o.is_built_in])

    def analyse(
        self, record: Record, progress: Progress = silent, only: Collection[str] | None = None
    ) -> Analysis:
        """`only` names the plugins to run. Others are left out even if these need them."""
        plugins = self._plugins if only is None else self._plugins.only(only)
        return self._run(plugins, record, {}, progress, is_vetted=plugins.expects_a_stage)

    def resume(
        self, record: Record, memo: str | None, only: Collection[str] | None
    ) -> tuple[Analysis, str]:
        """With the memo of the embryo's last analysis, and giving that for its next."""
        if memo != self._last_memo:  # Only that one says which planes the cached pictures lack.
            self._work.turn_to("")
        recalled = self._work.recall(memo, self._plugins.set_up)
        analysis = self.analyse(record, only=only)
        self._last_memo = recalled.written()
        return analysis, self._last_memo

    def let_go(self) -> None:
        self._work.let_go()

    def shadow(self, record: Record, live: Analysis, plugin: str) -> Analysis:
        """A shadow plugin's findings alone. It reads the `live` ones, but for those it rivals."""
        if plugin not in self._plugins.shadows:
            raise EmbryonodeError(f"'{plugin}' is not an enabled plugin with `shadow = true`.")
        shadow = self._plugins.shadows[plugin]
        rivalled = {member for code in shadow.reporters for member in family(code)}
        given = {each.code: each for each in live.findings if each.code not in rivalled}
        return self._run(shadow, record, given, silent, is_vetted=False)

    def _run(
        self,
        plugins: Plugins,
        record: Record,
        given: Mapping[str, Finding],
        progress: Progress,
        *,
        is_vetted: bool,
    ) -> Analysis:
        self.use(self._current())
        points = self._time_points(record)
        findings: dict[str, Finding] = {}
        stages: list[Finding] = []
        runs = [
            PluginRun(name=n, version="unknown", failure=why) for n, why in plugins.failures.items()
        ]
        for done, analyser in enumerate(plugins.analysers):
            progress("Analysing", done, len(plugins.analysers))
            known, facts = MappingProxyType({**given, **findings}), record.specimen.facts
            failure = None
            load = partial(self._model, plugins.plugin_of(analyser))
            embryo = AnalysedEmbryo(points, known, facts, load, self._replacements, self._work)
            try:
                found = checked_findings(analyser, embryo, plugins.definitions)
                stages += filter(None, [found.get("stage")])
                findings |= {
                    code: finding
                    for code, finding in found.items()
                    if plugins.reporters.get(code) == analyser.name
                }
            except (Exception, SystemExit) as error:
                failure = describe(error)
            runs.append(
                PluginRun(
                    name=analyser.name,
                    version=analyser.version,
                    models=embryo.models,
                    limits=tuple(each for limits in embryo.used.values() for each in limits),
                    failure=failure,
                    needs=tuple(analyser.needs),
                    can_be_explained=isinstance(analyser, BatchPredictor),
                )
            )
        findings = vetted(findings, stages) if is_vetted else findings
        return Analysis(
            findings=tuple(findings.values()),
            definitions=tuple(plugins.definitions[code] for code in findings),
            plugins=tuple(runs),
            skipped=tuple(image for point in points for image in point.skipped),
        )

    def guidance(self) -> Sequence[Guidance]:
        return self._plugins.guidance

    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation:
        """Raises `EmbryonodeError` where the finding cannot be explained."""
        finding = analysis.finding(code)
        if finding is None or finding.value is None or not finding.evidence:
            raise EmbryonodeError(f"The embryo has no value for '{code}' that rests on an image.")
        analysers = {analyser.name: analyser for analyser in self._plugins.analysers}
        analyser = analysers.get(finding.plugin)
        if not isinstance(analyser, BatchPredictor):
            raise EmbryonodeError(f"'{finding.plugin}' offers no batch prediction for '{code}'.")
        if not self._plugins.explainers:
            raise EmbryonodeError("No plugin offers an explainer. Enable the plugin `explain`.")
        self.use(self._current())
        points, known = self._time_points(record), {each.code: each for each in analysis.findings}
        load = partial(self._model, self._plugins.plugin_of(analyser))
        embryo = AnalysedEmbryo(
            points, known, record.specimen.facts, load, self._replacements, self._work
        )
        predict = partial(checked_chances, analyser, embryo, finding)
        explainer = self._plugins.explainers[0]
        try:
            found = explainer.explain(points[finding.evidence[0]], finding, predict)
        except Exception as error:
            raise EmbryonodeError(f"Explaining '{code}' failed: {describe(error)}") from error
        if not (isinstance(found, Explanation) and found.code == code):
            raise EmbryonodeError(f"'{explainer.name}' gave no explanation of '{code}'.")
        run = next(run for run in analysis.plugins if run.name == finding.plugin)
        if run.version != analyser.version or not embryo.used.keys() <= set(run.models):
            raise EmbryonodeError(f"'{run.name}' or its model has changed since it gave '{code}'.")
        return found

    def _time_points(self, record: Record) -> tuple[StoredTimePoint, ...]:
        self._work.turn_to(record.specimen.uid)
        stacks = (record if isinstance(record, SealedRecord) else SealedRecord.of(record)).stacks
        return tuple(StoredTimePoint(i, stack, self._work) for i, stack in enumerate(stacks))

    def _model(self, plugin: str, folder: Path) -> BundledModel:
        if (key := (plugin, folder)) not in self._models:
            bundle = Bundle.open(folder)
            if replacement := self._replacements.get(bundle.manifest.name):
                bundle = Bundle.open(replacement)
            apart = self._plugins.networks.get(plugin)
            self._models[key] = VendorsModel(bundle, apart) if apart else BundledModel(bundle)
        return self._models[key]
