"""Which analyser reports each code, and in what order they run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from embryonode.analysis.gardner import implied_parts
from embryonode.analysis.loading.settings import family
from embryonode.sdk import Analyser

_DIFFERENCES = {"cc2": ("t2", "t3"), "s2": ("t3", "t4")}


@dataclass(frozen=True)
class Candidate:
    plugin: str
    analyser: Analyser
    is_built_in: bool

    @property
    def is_lookout(self) -> bool:
        """It runs even with no code to report, in case the primary for `stage` fails."""
        return self.is_built_in and "stage" in self.analyser.provides


@dataclass(frozen=True)
class Lineup:
    analysers: list[Analyser]
    reporters: dict[str, str]
    """The name of the analyser whose finding is reported, by code."""
    failures: dict[str, str]


def line_up(candidates: Sequence[Candidate], primaries: Mapping[str, str]) -> Lineup:
    """Where `primaries` is silent, a code goes to a built-in, or else to the first by name."""
    ranked = sorted(candidates, key=lambda each: (not each.is_built_in, each.plugin))
    by_name = {each.analyser.name: each for each in ranked}
    failures: dict[str, str] = {}
    while True:
        reporters = _reporters(list(by_name.values()), primaries)
        needs = {
            name: [reporters[code] for code in each.analyser.needs if code in reporters]
            for name, each in by_name.items()
            if name in reporters.values() or not each.analyser.provides or each.is_lookout
        }
        try:
            order = _ordered(needs)
            return Lineup([by_name[name].analyser for name in order], reporters, failures)
        except CycleError as error:
            cycle = error.args[1]
            for name in {name for name in cycle if not by_name[name].is_built_in} or set(cycle):
                failures[name] = f"Analysers need each other: {' -> '.join(cycle)}."
                del by_name[name]


def _reporters(ranked: Sequence[Candidate], primaries: Mapping[str, str]) -> dict[str, str]:
    holders: dict[tuple[str, ...], str] = {}
    reporters = {}
    for each in ranked:
        name = each.analyser.name
        for code in (*each.analyser.provides, *implied_parts(each.analyser.provides)):
            # No other stands in for a primary that failed: grades of two graders do not compare.
            may = primaries.get(code, each.plugin) == each.plugin
            if may and holders.setdefault(family(code), name) == name:
                reporters[code] = name
    for code, times in _DIFFERENCES.items():
        others = {reporters.get(time) for time in times} - {reporters.get(code), None}
        if others and code not in primaries:
            reporters.pop(code, None)  # It would not be the difference of the times beside it.
    return reporters


def _ordered(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """The first that is ready goes next, so built-ins wait for a vendor only if they need it."""
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    ready: list[str] = []
    order = []
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], key=list(needs).index)
        order.append(ready.pop(0))
        sorter.done(order[-1])
    return order
