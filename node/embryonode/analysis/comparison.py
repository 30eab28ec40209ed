"""How a plugin in shadow mode compares with the live ones. Agreement is not accuracy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from sklearn.metrics import cohen_kappa_score

from embryonode.domain.results import Analysis
from embryonode.sdk import FindingDefinition, Frozen
from embryonode.sdk.findings import Value

LISTED = 20
"""Differences that are listed for each finding. The counts cover them all."""


class Trial(NamedTuple):
    embryo: int
    identifier: str
    live: Analysis
    shadow: Analysis


class Difference(Frozen):
    embryo: int
    identifier: str
    live: Value
    shadow: Value


class Agreement(Frozen):
    code: str
    unit: str | None
    both: int
    """Embryos for which each gave a value."""
    only_live: int
    only_shadow: int
    equal: int
    kappa: float | None
    """Cohen's. None for a number, and where only one value occurs."""
    mean_difference: float | None
    """Shadow less live."""
    mean_absolute_difference: float | None
    differences: tuple[Difference, ...]
    """The largest or, for categories, the newest."""


class Comparison(Frozen):
    version: str
    """The shadow plugin's, with its models'."""
    embryos: int
    failures: dict[str, int]
    findings: tuple[Agreement, ...]


@dataclass
class _Tally:
    definitions: dict[str, FindingDefinition] = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)
    values: list[tuple[int, str, dict[str, Value], dict[str, Value]]] = field(default_factory=list)


def compare(trials: Iterable[Trial]) -> list[Comparison]:
    """One for each version of the plugin, since a mixture would describe none of them."""
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for trial in trials:
        tally = tallies[_version(trial.shadow)]
        tally.definitions |= {each.code: each for each in trial.shadow.definitions}
        tally.failures.update({run.failure for run in trial.shadow.plugins if run.failure})
        row = (trial.embryo, trial.identifier, _values(trial.live), _values(trial.shadow))
        tally.values.append(row)
    return [
        Comparison(
            version=version,
            embryos=len(tally.values),
            failures=dict(tally.failures.most_common(LISTED)),
            findings=tuple(_agreements(tally)),
        )
        for version, tally in tallies.items()
    ]


def _version(shadow: Analysis) -> str:
    versions = (f"{run.name} {run.version}" for run in shadow.plugins)
    models = (f"{m.name} {m.sha256[:8]}" for run in shadow.plugins for m in run.models[:1])
    return ", ".join(dict.fromkeys([*versions, *models]))


def _values(analysis: Analysis) -> dict[str, Value]:
    return {each.code: each.value for each in analysis.findings if each.value is not None}


def _agreements(tally: _Tally) -> Iterator[Agreement]:
    for code, definition in tally.definitions.items():
        both = [
            Difference(embryo=embryo, identifier=name, live=live[code], shadow=shadow[code])
            for embryo, name, live, shadow in reversed(tally.values)
            if code in live and code in shadow
        ]
        differing = [each for each in both if each.live != each.shadow]
        gaps, kappa = [], None
        if definition.unit:
            gaps = [_gap(each) for each in both]
            differing.sort(key=lambda each: -abs(_gap(each)))
        elif len({value for each in both for value in (each.live, each.shadow)}) > 1:
            answers = [str(each.live) for each in both], [str(each.shadow) for each in both]
            kappa = float(cohen_kappa_score(*answers))
        yield Agreement(
            code=code,
            unit=definition.unit,
            both=len(both),
            only_live=sum(code in live for _, _, live, _ in tally.values) - len(both),
            only_shadow=sum(code in shadow for *_, shadow in tally.values) - len(both),
            equal=len(both) - len(differing),
            kappa=kappa,
            mean_difference=fmean(gaps) if gaps else None,
            mean_absolute_difference=fmean(map(abs, gaps)) if gaps else None,
            differences=tuple(differing[:LISTED]),
        )


def _gap(difference: Difference) -> float:
    return float(difference.shadow) - float(difference.live)
