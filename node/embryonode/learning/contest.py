"""Whether a candidate has earned the live model's place. Every threshold is a local default."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from embryonode.sdk import Finding, Frozen

FEWEST_CASES, FEWEST_PATIENTS, FEWEST_ANSWERS = 20, 5, 10
POINTS = {"sure_right": 2, "unsure_right": 1, "unsure_wrong": -1, "sure_wrong": -5}
"""No answer scores nothing. Being sure pays only for a model that is then right 4 times in 5."""
_RESAMPLES, _RISK = 2000, 0.05


@dataclass(frozen=True)
class Trial:
    """What each model said of one finding that a held-out patient's review gives."""

    patient: str
    code: str
    signed: str
    live: Finding | None
    candidate: Finding | None


class Marks(Frozen):
    sure_right: int = 0
    unsure_right: int = 0
    unanswered: int = 0
    unsure_wrong: int = 0
    sure_wrong: int = 0
    beats_chance: bool = False

    @property
    def sure(self) -> int:
        return self.sure_right + self.sure_wrong

    @property
    def answered(self) -> int:
        return self.sure + self.unsure_right + self.unsure_wrong

    @property
    def points(self) -> int:
        return sum(int(getattr(self, name)) * worth for name, worth in POINTS.items())


class Round(Frozen):
    code: str
    cases: int
    patients: int
    live: Marks
    candidate: Marks

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        """A heading, then the live model's figure and the candidate's."""
        live, candidate = (
            {
                "Right, and sure": each.sure_right,
                "Right, but uncertain": each.unsure_right,
                "No answer": each.unanswered,
                "Wrong, but uncertain": each.unsure_wrong,
                "Wrong, and sure": each.sure_wrong,
                "Points": each.points,
                "Shown to beat chance": "yes" if each.beats_chance else "no",
            }
            for each in (self.live, self.candidate)
        )
        return [(name, str(live[name]), str(candidate[name])) for name in live]


class Contest(Frozen):
    rounds: tuple[Round, ...]
    """The task's main finding first."""
    against: int | None
    """The live candidate's number, or None for the configured or shipped model."""

    @property
    def score(self) -> str:
        live = sum(each.live.points for each in self.rounds)
        candidate = sum(each.candidate.points for each in self.rounds)
        return f"{candidate} points against {live}, on {self.rounds[0].cases} held-out cases"

    @property
    def objections(self) -> list[str]:
        main = self.rounds[0]
        if main.cases < FEWEST_CASES or main.patients < FEWEST_PATIENTS:
            return [
                f"Too few cases: {main.cases} held-out images of {main.patients} patients have a "
                f"signed {main.code}, and it takes {FEWEST_CASES} of {FEWEST_PATIENTS}. Sign more."
            ]
        found = [text for each in self.rounds for text in _faults(each, is_main=each is main)]
        if sum(each.candidate.points - each.live.points for each in self.rounds) <= 0:
            found.append(f"It is no better than the live model: {self.score}.")
        return found


def contest(trials: Sequence[Trial], codes: Sequence[str], against: int | None) -> Contest:
    rounds = []
    for code in codes:
        its = [each for each in trials if each.code == code]
        rounds.append(
            Round(
                code=code,
                cases=len(its),
                patients=len({each.patient for each in its}),
                live=_marks(its, [each.live for each in its]),
                candidate=_marks(its, [each.candidate for each in its]),
            )
        )
    return Contest(rounds=tuple(rounds), against=against)


def _faults(each: Round, *, is_main: bool) -> Iterator[str]:
    marks = each.candidate
    if is_main and marks.answered < FEWEST_ANSWERS:
        yield f"It answers {each.code} in {marks.answered} cases, too few to judge it by."
    elif (is_main or marks.sure) and not marks.beats_chance:
        yield f"Its {marks.answered} answers for {each.code} are not shown to beat chance."
    if marks.sure_wrong > max(each.live.sure_wrong, 1, marks.sure / 10):
        yield (
            f"It is sure and wrong about {each.code} {marks.sure_wrong} times in {marks.sure}, and "
            f"the live model {each.live.sure_wrong} times."
        )


def _marks(trials: Sequence[Trial], said: Sequence[Finding | None]) -> Marks:
    pairs = zip(trials, said, strict=True)
    answers = [(trial, found) for trial, found in pairs if found and found.value is not None]
    counts = dict.fromkeys(POINTS, 0)
    for trial, found in answers:
        sureness = "unsure" if found.alternatives else "sure"
        counts[f"{sureness}_{'right' if str(found.value) == trial.signed else 'wrong'}"] += 1
    unanswered = len(trials) - len(answers)
    return Marks(**counts, unanswered=unanswered, beats_chance=_beats_chance(answers))


def _beats_chance(answers: Sequence[tuple[Trial, Finding]]) -> bool:
    """Its answers must suit their own images better than they would suit each other's.

    Always giving the commonest value gains nothing by that measure, however often it is right.
    """
    patients, owner = np.unique([trial.patient for trial, _ in answers], return_inverse=True)
    if len(answers) < FEWEST_ANSWERS or len(patients) < FEWEST_PATIENTS:
        return False
    values = sorted({trial.signed for trial, _ in answers})
    truth = np.array([[trial.signed == value for value in values] for trial, _ in answers], float)
    chosen = np.array([[str(found.value) == value for value in values] for _, found in answers])
    beliefs = np.array([[_belief(found, value) for value in values] for _, found in answers])

    def gain(said: np.ndarray, weights: np.ndarray) -> np.ndarray:
        shares = weights / weights.sum(axis=1, keepdims=True)
        by_chance = ((shares @ said) * (shares @ truth)).sum(axis=1)
        return np.asarray(shares @ (said * truth).sum(axis=1) - by_chance).round(9)

    # Whole patients are resampled, since siblings are alike.
    evenly = np.full(len(patients), 1 / len(patients))
    draws = np.random.default_rng(0).multinomial(len(patients), evenly, _RESAMPLES)[:, owner]
    is_right_more_often = gain(chosen, np.ones((1, len(answers))))[0] > 0
    return bool(is_right_more_often and np.quantile(gain(beliefs, draws), _RISK) > 0)


def _belief(found: Finding, value: str) -> float:
    confidence = 1 if found.confidence is None else found.confidence
    if value == str(found.value):
        return confidence
    others = list(map(str, found.alternatives))
    return (1 - confidence) / len(others) if value in others else 0
