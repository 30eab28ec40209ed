"""The work of `embryonode analyze`: each cohort's embryos in turn, and then their ranking."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from embryonode.analysis.loading.plugins import Plugins
from embryonode.analysis.starting import import_monai, starting
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.cli.tables import print_ranking, print_result
from embryonode.config import Config
from embryonode.domain.cohort import Cohort, Member, Ranking, cohort_of_record
from embryonode.domain.explaining import lead_finding
from embryonode.domain.identifiers import file_stem
from embryonode.domain.results import Analysis, Rationale, Report
from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import SourceEmbryo
from embryonode.exports.sorting import grouped
from embryonode.models import install
from embryonode.progress import Progress
from embryonode.ranking.ranks import rank
from embryonode.rationale.corpus import passages_of
from embryonode.rationale.worker import ComposerWorker
from embryonode.rationale.writing import open_writer
from embryonode.report.json_line import cohort_json, json_line
from embryonode.report.versions import issue, issue_summary, reference_to
from embryonode.sdk import Explanation


@dataclass(frozen=True)
class _Result:
    embryo: SourceEmbryo
    analysis: Analysis
    rationale: Rationale
    stem: str


@contextmanager
def _off_standard_output() -> Iterator[Progress]:
    """Whatever a library or a plugin prints must stay out of the results."""
    with redirect_stdout(sys.stderr), progress_bars() as progress:
        yield progress


def _models(settings: Config) -> Mapping[str, Path]:
    if not (settings.place.database_url or settings.data_dir.exists()):
        return settings.models  # No node has promoted one, and the store is slow to import.
    from embryonode.store.learnt.candidates import live_models

    return live_models(settings.place, settings.models)


class Analysing:
    """`resources` keeps the composer and a language model open for as long as this is in use."""

    def __init__(
        self,
        settings: Config,
        plugins: Plugins,
        messages: Messages,
        resources: ExitStack,
        *,
        as_json: bool,
        out: Path | None,
        lime: bool,
    ) -> None:
        self._settings, self._messages, self._as_json, self._out = settings, messages, as_json, out
        self._lime = lime
        self._stems: list[str] = []
        if out:
            out.mkdir(parents=True, exist_ok=True)
        with _off_standard_output() as progress, ExitStack() as loading:
            progress("Loading the models", 0, 0)
            install.pull(settings.models_dir, progress=progress)
            passages = passages_of(plugins.guidance)
            self._composer = ComposerWorker(settings.models_dir, settings.guidelines_dir, passages)
            resources.callback(self._composer.stop)
            loading.enter_context(starting())
            from embryonode.analysis.runner import Runner

            self._runner = Runner(plugins, settings.models_dir, _models(settings))
            self._runner.load_ahead()
            import_monai()
            writing = open_writer(settings.rationale, settings.models_dir)
            self._writer = resources.enter_context(writing)

    def run(self, embryos: Sequence[SourceEmbryo]) -> None:
        zone = self._settings.time_zone
        placed = [(cohort_of_record(each.record, zone, each.dish), each) for each in embryos]
        for group in grouped(placed, lambda pair: pair[0] or id(pair)):
            self._analyse_cohort(group[0][0], [embryo for _, embryo in group])
        if len(embryos) > 1 and not any(cohort for cohort, _ in placed) and not self._as_json:
            self._messages.note("To rank these as the embryos of one cycle, name it with --cycle.")

    def _analyse_cohort(self, cohort: Cohort | None, embryos: Sequence[SourceEmbryo]) -> None:
        results, reports = [], []
        members: dict[str, Member] = {}
        for embryo in embryos:
            specimen = embryo.record.specimen
            member = Member(specimen=specimen, obstacle="Its analysis failed.")
            try:
                results.append(result := self._analyse(embryo))
                if report := self._write_report(result):
                    reports.append(report)
                reference = reference_to(report) if report else None
                member = Member(specimen=specimen, analysis=result.analysis, report=reference)
            except EmbryonodeError as error:
                self._messages.problem(f"{embryo.source}: {error}")
            members.setdefault(specimen.uid, member)  # A copy of its files is no sibling.
        ranking = rank(cohort, members.values(), self._settings.cohort) if cohort else None
        for result in results:
            source, specimen = result.embryo.source, result.embryo.record.specimen
            line = json_line(source, result.analysis, result.rationale, specimen, ranking)
            if self._as_json:
                print(line, flush=True)
            self._write_json(result.stem, line)
        if ranking and len(ranking.places) > 1:
            if not self._as_json:
                print_ranking(ranking)
            self._write_summary(ranking, reports)

    def _analyse(self, embryo: SourceEmbryo) -> _Result:
        record = embryo.record
        with _off_standard_output() as progress:
            analysis = self._runner.analyse(record, progress=progress)
            rationale = self._composer.compose(analysis, record.specimen, self._writer)
        if not self._as_json:
            print_result(embryo.source, analysis, rationale, record.specimen)
        if len(analysis.skipped) >= sum(len(stack.planes) for stack in record.stacks):
            self._messages.problem(f"{embryo.source}: {analysis.skipped[0].reason}")
        elif not analysis.findings:
            self._messages.problem(f"{embryo.source}: no plugin gave a finding.")
        self._stems.append(stem := file_stem(record.specimen))
        copy = self._stems.count(stem)
        return _Result(embryo, analysis, rationale, f"{stem}_{copy}" if copy > 1 else stem)

    def _write_json(self, stem: str, line: str) -> None:
        if self._out:
            (self._out / f"{stem}.json").write_text(line + "\n", encoding="utf-8")

    def _write_report(self, result: _Result) -> Report | None:
        """As the node does, only for what shows an embryo."""
        record, analysis = result.embryo.record, result.analysis
        if not self._out or analysis.shows_no_embryo or not analysis.findings:
            return None
        from embryonode.cli.commands.analyze.out_folder import write_embryo, write_explanation

        report = issue(record, analysis, result.rationale, version=1, issued_at=self._now())
        write_embryo(report, self._out, result.stem)
        if self._lime and (explanation := self._explain(result)):
            write_explanation(report, explanation, self._out, result.stem)
        return report

    def _explain(self, result: _Result) -> Explanation | None:
        """Says why, where there is none to show. The results stand without it."""
        why: str | None = "None of its stage, grades and quality has a value."
        if finding := lead_finding(result.analysis):
            try:
                with _off_standard_output() as progress:
                    progress(f"Explaining {finding.code}", 0, 0)
                    found = self._runner.explain(
                        result.embryo.record, result.analysis, finding.code
                    )
                if not found.withheld:
                    return found
                why = found.withheld
            except EmbryonodeError as error:
                why = str(error)
            except Exception as error:  # A plugin may raise anything.
                self._messages.problem(f"{result.embryo.source}: LIME failed: {error!r}")
                return None
        self._messages.note(f"{result.embryo.source}: no LIME sheet is shown. {why}")
        return None

    def _write_summary(self, ranking: Ranking, reports: Sequence[Report]) -> None:
        self._write_json(ranking.cohort.file_stem, cohort_json(ranking))
        if self._out and len(ranking.reported) > 1:
            from embryonode.cli.commands.analyze.out_folder import write_cohort

            try:
                write_cohort(issue_summary(ranking, issued_at=self._now()), reports, self._out)
            except EmbryonodeError as error:
                self._messages.problem(f"{ranking.cohort.name}: {error}")

    def _now(self) -> datetime:
        return datetime.now(self._settings.time_zone)
