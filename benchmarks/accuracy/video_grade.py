"""What each of CoSTeM's branches is worth, on simulated embryos that it was not trained on.

python -m benchmarks.accuracy.video_grade --simulated 6000

It shares its frames and the whole model's checkpoint with `embryonode train video_grade`.
"""

import argparse
from pathlib import Path

from embryonode.models.downloads import default_models_dir
from embryonode.models.install import pull
from embryonode.sdk.training import Run, bootstrap
from embryonode_plugins.video_grade.costem import simulated
from embryonode_plugins.video_grade.costem.learning import Learner
from embryonode_plugins.video_grade.costem.scoring import macro_f1
from embryonode_plugins.video_grade.costem.settings import Settings
from embryonode_plugins.video_grade.costem.validation import validate

VARIANTS = {
    "CoSTeM": Settings(),
    "Without the morphological branch": Settings(branches=("morphokinetic",)),
    "Without the morphokinetic branch": Settings(branches=("morphological",)),
}


def row(name, scores, whole):
    def with_interval(figure):
        low, high = bootstrap(scores.group.tolist(), figure)
        return f"{figure(slice(None)):.3f} ({low:.3f} to {high:.3f})"

    f1 = with_interval(lambda rows: macro_f1(scores[rows]))
    lost = with_interval(lambda rows: whole.right[rows].mean() - scores.right[rows].mean())
    return f"| {name} | {f1} | {scores.accuracy():.3f} | {'' if scores is whole else lost} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulated", type=int, default=6000, help="images, ten to an embryo")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path("var/training"))
    arguments = parser.parse_args()
    pull(default_models_dir())
    run = Run(arguments.work, seed=arguments.seed)
    footage, whole = simulated.composed(arguments.simulated // simulated.POSES, run), None
    print("| Model | Macro F1 | Accuracy | Accuracy lost |\n|---|---|---|---|")
    for name, settings in VARIANTS.items():
        scores = validate(Learner(footage, settings, run), run).scores
        whole = whole or scores
        print(row(name, scores, whole), flush=True)


if __name__ == "__main__":
    main()
