"""Cross-validates the candidates, picks the best, and says what it is worth."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from embryonode.sdk.training import Table, auc
from embryonode_plugins.quality.task import NAME
from embryonode_plugins.quality.training import labels, report
from embryonode_plugins.quality.training.material import Candidate, Doubles, Mask
from embryonode_plugins.quality.training.validation import Validation

_FEWEST_FOR_A_ROW = 30


class Comparison:
    def __init__(self, validation: Validation, candidates: Sequence[Candidate]) -> None:
        self._validation, self._material = validation, validation.material
        self._sources = report.by_source(self._material.examples, len(validation.fold))
        self._expansions = validation.expansions()
        self.log_odds = {each.name: validation.log_odds(each) for each in candidates}
        self.best = max(candidates, key=lambda each: self._merit(self.log_odds[each.name]))
        self.chances = validation.chances(self.log_odds[self.best.name])

    @cached_property
    def truth(self) -> report.Truth:
        sets, dealt = {}, self._validation.is_dealt
        for title, members in self._sources.items():
            sets[title], sets[f"{title}, held out"] = members & dealt, members & ~dealt
            if (full := members & dealt & self._is_full).sum() >= _FEWEST_FOR_A_ROW:
                sets[f"{title}, full blastocysts"] = full
        return report.Truth(self._material.images.good, self._material.groups, sets)

    @cached_property
    def beats_chance(self) -> bool:
        return self._beats_chance(self._validation.is_dealt)

    @property
    def stated_limits(self) -> list[str]:
        if not self.beats_chance:
            return ["The quality model did not beat chance in testing, so it is always uncertain."]
        full = self._validation.is_dealt & self._is_full
        if full.any() and not self._beats_chance(full):
            return [
                "Quality mostly reflects expansion: among full blastocysts it was not shown to "
                "tell good from poor."
            ]
        return []

    def tables(self) -> list[Table]:
        scores, note = dict(self.log_odds), ""
        if self._expansions is not None:
            scores["expansion only"] = self._expansions
            note = (
                "The baseline is the expansion grade, estimated by a regression that learnt no "
                "quality. Full blastocysts are those with a `quality` whose expansion, annotated "
                f"or else so estimated, rounds to {labels.FULL} or more."
            )
        withheld = ~self._material.is_fit | self._validation.is_strange()
        answers = report.answer_table(
            self.truth, self.chances, withheld, beats_chance=self.beats_chance
        )
        return [report.auc_table(self.truth, scores, note), answers, *self._other_microscopes()]

    @cached_property
    def _is_full(self) -> Mask:
        grades = self._material.expansions
        if self._expansions is not None:
            grades = np.where(np.isnan(grades), self._expansions, grades)
        return (grades >= labels.FULL - 0.5) & self._has_own_label

    @cached_property
    def _has_own_label(self) -> Mask:
        own = [NAME in example.labels for example in self._material.examples]
        return np.pad(own, (0, len(self._material.sources) - len(own)))

    def _merit(self, log_odds: Doubles) -> float:
        """The mean of the sources' AUCs, by the weight of their images."""
        images, aucs, weights = self._material.images, [], []
        for members in self._sources.values():
            rows = np.flatnonzero(members & self._validation.is_dealt)
            if len(set(images.good[rows])) == 2:
                aucs.append(auc(images.good[rows], log_odds[rows]))
                weights.append(images.weights[rows].sum())
        return float(np.average(aucs, weights=weights)) if aucs else 0

    def _beats_chance(self, among: Mask) -> bool:
        """Within the largest source: across sources, telling the microscope would be enough."""
        members = max((each & among for each in self._sources.values()), key=np.count_nonzero)
        interval = self.truth.interval(self.chances, np.flatnonzero(members))
        return interval is not None and interval[0] > 0.5

    def _other_microscopes(self) -> list[Table]:
        validation, material, lines = self._validation, self._material, []
        for source in dict.fromkeys(material.sources[validation.is_dealt]):
            own = material.sources == source
            learnt, scored = validation.learnt(without=own), np.flatnonzero(own)
            if len(set(material.images.good[learnt][material.is_real[learnt]])) < 2:
                continue
            network = self.best.learn(material.images, learnt, validation.run)
            scores = np.zeros(len(own))
            scores[scored] = self.best.log_odds(network, material.images, scored, validation.run)
            withheld = (validation.strangeness(learnt, scored) > 1) | ~material.is_fit[scored]
            counted = f"{withheld.sum()} of {len(scored)}"
            lines.append((source, counted, self.truth.auc_text(scores, scored)))
        header = ("Source left out", "Withheld", "AUC, had none been withheld")
        note = "Each source is scored by a model and a domain check that learnt only the others."
        return [Table("On another microscope", header, lines, note)] if lines else []
