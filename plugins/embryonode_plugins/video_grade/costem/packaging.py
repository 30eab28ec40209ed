"""Writes a validated CoSTeM as a bundle, with its card."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from embryonode.sdk.training import Dataset, Evaluation, on_device, write_bundle, write_card
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.video_grade.costem import simulated
from embryonode_plugins.video_grade.costem.learning import Learner, frames_of
from embryonode_plugins.video_grade.costem.sampling import MISSING
from embryonode_plugins.video_grade.costem.scoring import evaluation_of
from embryonode_plugins.video_grade.costem.serving import FRAME_NETWORK
from embryonode_plugins.video_grade.costem.validation import Validated
from embryonode_plugins.video_grade.grades import GRADES, NAME

_SIMULATED = "The video grade model learnt from simulated embryos only. It is not for real ones."
_LIMITS = (
    "It imitates the grades that it was given, and their disagreements with them.",
    "It sees a frame every 2 h, so it misses briefer events, such as a short-lived 3-cell stage.",
    "It can learn from when recordings end. If poor embryos are taken out early, it will use that.",
    "The frames that it reports are those to which its morphological branch attended. That shows "
    "where it looked, not why it decided, and leaves out the morphokinetic branch.",
)


def package(learner: Learner, validated: Validated, dataset: Dataset, out: Path) -> Evaluation:
    final, footage, backbone = validated.final, learner.footage, learner.backbone
    network, learnt, method = final.network, final.learnt, validated.method
    rows, slots = frames_of(final.recordings[:4])
    with torch.no_grad():
        encoded = torch.cat(
            [network.frame(learner.tokens(rows[at : at + 1])) for at in range(len(rows))]
        )
        recordings = encoded.cpu()[slots] * torch.from_numpy(slots != MISSING)[:, :, None, None]
        frames = on_device(footage.crops.inputs[rows[:2]]).cpu()
        stem = backbone.network
        if learnt.shares_backbone:  # The node runs that backbone, once for all plugins.
            stem, frames = backbone.coarsen, backbone.encoder.cpu()(frames)
    trained = [footage.frames[row] for row in frames_of(final.recordings)[0]]
    stated = (_SIMULATED,) if learnt.simulated else ()
    out.mkdir(parents=True, exist_ok=True)
    final.domain.save(out)
    bundle, facts = write_bundle(
        out,
        network.recording,
        recordings,
        [each.example for each in final.recordings],
        parts={FRAME_NETWORK: (nn.Sequential(stem, network.frame), frames)},
        name=NAME,
        architecture=f"CoSTeM on {backbone.name.partition(':')[0]}",
        preprocessing=FUSED_CROP,
        classes=GRADES,
        extras=learnt.model_dump(),
        stated_limits=stated,
    )
    if learnt.simulated:
        credit = {simulated.SOURCE: "The node's own simulator."}
        dataset = replace(dataset, examples=footage.frames, credits=credit)
        method += (
            f" The recordings are simulated and composed: {simulated.TIMINGS} timings of each "
            f"embryo's {simulated.POSES} frames. {simulated.DEFINITION}"
        )
    evaluation = evaluation_of(validated.scores, validated.shares, method)
    settings, needs, steps = learner.settings, learnt.coverage, learner.steps_for(final.recordings)
    facts |= {
        "Training": f"{steps} steps of {settings.batch_size} recordings",
        "Width": settings.width,
        "Needs": f"{needs.frames} frames that span {needs.from_hours:g} to {needs.until_hours:g} h",
        "Temperature": learnt.temperature,
        "Beats chance": "yes" if learnt.beats_chance else "not shown, so every grade is uncertain",
    }
    write_card(bundle, evaluation, dataset, trained, facts, (*stated, *_LIMITS))
    return evaluation
