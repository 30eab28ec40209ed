"""Composes a rationale: flags, observations, comparisons, what was withheld, and limits."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import structlog

from embryonode.domain import wording
from embryonode.domain.consensus import MEDIANS
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.rationale import observations, omissions
from embryonode.rationale.comparisons import comparisons
from embryonode.rationale.corpus import Passage, topics
from embryonode.rationale.guidelines import Guidelines
from embryonode.rationale.phrases import Case, stated
from embryonode.rationale.pointers import see_also
from embryonode.rationale.retrieval import UNKNOWN_STAGE
from embryonode.rationale.statements import Statement, Writer, worded
from embryonode.sdk.standard import STAGE

log = structlog.get_logger()

_ALWAYS = (*MEDIANS, "medians", "hours", "pronuclei", "gardner")
"""Topics that a statement may cite without a finding of that name."""


class Composer:
    def __init__(
        self,
        models_dir: Path,
        *,
        guidelines_dir: Path | None = None,
        writer: Writer | None = None,
        passages: Sequence[Passage] = (),
    ) -> None:
        """`passages` are plugins' own. Each may follow a finding that it is about."""
        self._guidelines = Guidelines(models_dir, guidelines_dir, _log_unusable, passages)
        self._writer, self._added = writer, frozenset(passages)

    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale:
        return worded(self.statements(analysis, specimen), analysis, self._writer)

    def statements(self, analysis: Analysis, specimen: Specimen) -> list[Statement]:
        stages = _possible_stages(analysis)
        retrieved = self._retrieve(analysis, stages)
        case = Case(analysis, specimen, [each for each in retrieved if each not in self._added])
        compared = list(comparisons(case))
        found = [
            *observations.stage(case),
            *compared,
            *observations.grades(case),
            *observations.plugins_own(case),
        ]
        flags = list(observations.flags(case))
        if not (found or flags):  # Without a stage, a size or a duration is all there is to say.
            found = [observations.plainly(case, f) for f in analysis.findings if not f.withheld]
        cites_median = any(set(p.about) & set(MEDIANS) for s in compared for p in s.passages)
        return [
            *([stated(wording.SIMULATED)] if specimen.simulated else []),
            *flags,
            *found,
            *_plugins_passages(analysis, [each for each in retrieved if each in self._added]),
            *omissions.withheld(case),
            *([] if analysis.findings else [stated("Nothing was measured")]),
            *omissions.limits(case, compared=cites_median),
            *see_also(case, self._guidelines, stages),
        ]

    def _retrieve(self, analysis: Analysis, stages: tuple[str, ...]) -> list[Passage]:
        """One query serves every statement. It holds no number: the encoder cannot compare them."""
        about = [topic for f in analysis.findings if not f.withheld for topic in topics(f)]
        numeric = tuple(f"{each.code}=" for each in analysis.definitions if each.unit)
        about = [each for each in about if each.endswith("=?") or not each.startswith(numeric)]
        query = "Embryo" if stages == (UNKNOWN_STAGE,) else STAGE.choice(stages[0]).meaning
        return self._guidelines.about(query, tuple(sorted({*about, *_ALWAYS})), stages)


def _possible_stages(analysis: Analysis) -> tuple[str, ...]:
    stage = analysis.finding("stage")
    if stage is None or stage.withheld:
        return (UNKNOWN_STAGE,)
    return tuple(map(str, (stage.value, *stage.alternatives)))


def _plugins_passages(analysis: Analysis, passages: list[Passage]) -> Iterator[Statement]:
    """The nearest for each finding, once."""
    for finding in analysis.findings:
        fitting = [each for each in passages if set(each.about) & set(topics(finding))]
        if fitting and not finding.withheld:
            passages = [each for each in passages if each not in fitting]
            yield stated(fitting[0].text, [finding], fitting[:1])


def _log_unusable(problem: str) -> None:
    log.warning("guideline not used", problem=problem)
