"""Trains CoSTeM so that every recording that is scored comes from a group it has not learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    DomainCheck,
    EmbryonodeError,
    Run,
    Scores,
    fit_domain,
    fit_temperature,
    splits,
)
from embryonode_plugins.video_grade.costem.backbones import SHARED
from embryonode_plugins.video_grade.costem.learning import Learner, frames_of
from embryonode_plugins.video_grade.costem.network import CoSTeM
from embryonode_plugins.video_grade.costem.recordings import Recording
from embryonode_plugins.video_grade.costem.sampling import MISSING, Coverage
from embryonode_plugins.video_grade.costem.scoring import beats_chance, scores_of
from embryonode_plugins.video_grade.costem.serving import Learnt
from embryonode_plugins.video_grade.grades import GRADES

_FEWEST_GROUPS = 5
_DOMAIN_FRAMES = 8000
_SLOTS_A_DAY = 12


@dataclass(frozen=True)
class Trained:
    network: CoSTeM
    recordings: list[Recording]
    domain: DomainCheck
    learnt: Learnt


@dataclass(frozen=True)
class Validated:
    final: Trained
    scores: Scores
    shares: list[Floats]
    method: str


def validate(learner: Learner, run: Run) -> Validated:
    footage, class_tokens = learner.footage, learner.class_tokens()
    rounds, method = _rounds(learner, run)
    scored, outputs, answered = list[Recording](), list[Floats](), list[bool]()
    for number, (learn, score) in enumerate(rounds, start=1):
        lessons, unseen = (
            [footage.recordings[i] for i in np.flatnonzero(m)] for m in (learn, score)
        )
        model = _train(learner, lessons, class_tokens, f"Training, {number} of {len(rounds)}")
        if unseen:
            scored += unseen
            outputs += [*learner.outputs(model.network, unseen)]
            strangeness = np.array([model.domain.strangeness(token) for token in class_tokens])
            answered += [
                not model.learnt.refusal(each.slots, strangeness[each.slots[each.slots != MISSING]])
                for each in unseen
            ]
    truth = np.array([[each.grade == grade for grade in GRADES] for each in scored])
    even = np.full(len(scored), 1 / len(scored))
    temperature = fit_temperature(np.array(outputs)[:, : len(GRADES)], truth, even)
    learnt = model.learnt.model_copy(update={"temperature": temperature})
    pairs = list(zip(outputs, answered, strict=True))
    scores = scores_of(scored, [learnt.probabilities(out) if ok else None for out, ok in pairs])
    learnt = learnt.model_copy(update={"beats_chance": beats_chance(scores)})
    shares = [out[len(GRADES) :] for out, ok in pairs if ok]
    return Validated(replace(model, learnt=learnt), scores, shares, method)


def _rounds(
    learner: Learner, run: Run
) -> tuple[list[tuple[NDArray[np.bool_], NDArray[np.bool_]]], str]:
    """What to learn and what to score in each round. The last gives the final model."""
    held = splits.named([each.example for each in learner.footage.recordings], run.hold_out)
    method = f" Also scored, and never learnt: {', '.join(run.hold_out)}." if held.any() else ""
    if run.folds:
        parts = learner.parts(run.folds)
        rounds = [(~held & (parts != fold), ~held & (parts == fold)) for fold in range(run.folds)]
        split = (
            f"{run.folds}-fold cross-validation by patient or embryo; the bundle learnt all folds."
        )
        return [*rounds, (~held, held)], split + method
    share, count = learner.settings.parts_scored
    # Parts are dealt in turn, so those set aside are spread out to get their share of each grade.
    aside = held | (learner.parts(count) * share % count < share)
    split = (
        f"{share / count:.0%} of the patients or embryos were set aside, to score and calibrate."
    )
    return [(~aside, aside)], split + method


def _train(
    learner: Learner, recordings: list[Recording], class_tokens: Floats, description: str
) -> Trained:
    if absent := [grade for grade in GRADES if all(each.grade != grade for each in recordings)]:
        raise EmbryonodeError(f"No {absent[0]} recording is left to learn from. Give more.")
    if (groups := len({each.example.group for each in recordings})) < _FEWEST_GROUPS:
        raise EmbryonodeError(
            f"Only {groups} patients or embryos are left to learn from. It takes {_FEWEST_GROUPS}."
        )
    learnt = Learnt(
        shares_backbone=learner.backbone.name == SHARED,
        coverage=Coverage.of([each.slots for each in recordings]),
        temperature=1,
        beats_chance=False,
        simulated=recordings[0].example.generated,
    )
    network = learner.learn(recordings, description)
    return Trained(network, recordings, _domain(recordings, class_tokens), learnt)


def _domain(recordings: Sequence[Recording], class_tokens: Floats) -> DomainCheck:
    """Each day has its mean. The edge is where frames of unseen patients end."""
    rows, slots = frames_of(recordings)
    groups = {name: i for i, name in enumerate(sorted({r.example.group for r in recordings}))}
    day, part = np.zeros((2, len(rows)), int)
    for recording, own in zip(recordings, slots, strict=True):
        filled = np.flatnonzero(own != MISSING)
        day[own[filled]] = filled // _SLOTS_A_DAY
        part[own[filled]] = groups[recording.example.group] % _FEWEST_GROUPS
    some = np.random.default_rng(0).permutation(len(rows))[:_DOMAIN_FRAMES]
    return fit_domain(class_tokens[rows[some]], [*map(str, day[some])], [*map(str, part[some])])
