"""The training framework, for a plugin's `Recipe`.

Unlike the rest of the SDK it needs the whole node, torch included. Import it from a recipe's
module alone, which is loaded only to train or evaluate.
"""

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests.tables import read_table
from embryonode.models import dinov2
from embryonode.models.bundle import Bundle, DomainCheck
from embryonode.simulator import Development, Optics, Simulation
from embryonode.training import architectures, splits
from embryonode.training.calibration import fit_domain, fit_temperature
from embryonode.training.datasets import Dataset, Example, nantes
from embryonode.training.evaluation import ContactSheet, Curve, Evaluation, Table, write_card
from embryonode.training.fit import DEVICE, Schedule, fit, forward, infer, on_device
from embryonode.training.images.augmentation import move, relight
from embryonode.training.images.crops import (
    Crops,
    Picture,
    Pool,
    crop,
    crop_examples,
    pooled_tokens,
)
from embryonode.training.images.preparation import planes_of, prepare, stamp
from embryonode.training.packaging import write_bundle
from embryonode.training.resuming import computed_in_batches, computed_once
from embryonode.training.run import Run
from embryonode.training.scores import (
    Scores,
    Verdict,
    auc,
    balanced_weights,
    bootstrap,
    bracketed,
    with_interval,
)

__all__ = [
    "DEVICE",
    "Bundle",
    "BundledModel",
    "ContactSheet",
    "Crops",
    "Curve",
    "Dataset",
    "Development",
    "DomainCheck",
    "EmbryonodeError",
    "Evaluation",
    "Example",
    "Optics",
    "Picture",
    "Pool",
    "Run",
    "Schedule",
    "Scores",
    "SharedWork",
    "Simulation",
    "Table",
    "Verdict",
    "architectures",
    "auc",
    "balanced_weights",
    "bootstrap",
    "bracketed",
    "computed_in_batches",
    "computed_once",
    "crop",
    "crop_examples",
    "dinov2",
    "fit",
    "fit_domain",
    "fit_temperature",
    "forward",
    "infer",
    "move",
    "nantes",
    "on_device",
    "planes_of",
    "pooled_tokens",
    "prepare",
    "read_table",
    "relight",
    "splits",
    "stamp",
    "with_interval",
    "write_bundle",
    "write_card",
]
