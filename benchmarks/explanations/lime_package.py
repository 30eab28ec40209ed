"""Runs the `lime` package with all its defaults, and keeps each run: one takes a minute."""

import time

import numpy as np
from lime.lime_image import LimeImageExplainer
from sklearn.linear_model import Ridge

from embryonode_plugins.explain.surrogate import nearness, r_squared

KERNEL_WIDTH = 0.25 * 2**0.5
"""The package takes the square root of a kernel of width 0.25."""


class _Recording(LimeImageExplainer):
    def data_labels(self, *arguments, **options):
        self.shown, self.chances = super().data_labels(*arguments, **options)
        return self.shown, self.chances


def explained(still, code, folder):
    """Its superpixels, its perturbations with their scores, its surrogate, and the time taken."""
    path = folder / f"{still.path.stem}-{code}.npz"
    if not path.exists():
        predict, explainer = still.predictor(code), _Recording(random_state=0)
        began = time.process_time()
        found = explainer.explain_instance(
            still.crop, lambda images: predict(images[..., 0])[:, None], top_labels=1
        )
        np.savez(
            path,
            seconds=time.process_time() - began,
            labels=found.segments,
            shown=explainer.shown,
            chances=explainer.chances[:, 0],
            intercept=found.intercept[0],
            slopes=[slope for _, slope in sorted(found.local_exp[0])],
        )
    return np.load(path)


def fidelity_with(run, samples):
    """Of the package's ridge regression on its first samples only, measured on the others."""
    shown, chances, weights = run["shown"], run["chances"], nearness(run["shown"], KERNEL_WIDTH)
    ridge = Ridge(alpha=1).fit(shown[:samples], chances[:samples], weights[:samples])
    return r_squared(chances[samples:], ridge.predict(shown[samples:]), weights[samples:])
