"""The words of the model card. Its figures are in the tables."""

from collections.abc import Sequence

from embryonode_plugins.blastocyst.learnt import Learnt
from embryonode_plugins.blastocyst.training.courses import LONG_ENOUGH_HOURS, Course
from embryonode_plugins.blastocyst.training.settings import Settings

_COMPOSED = (
    "A composed sequence follows one real timeline, and shows on each day a real image of some "
    "embryo at that stage. A patient's timelines and images stay in one fold, and a sequence is "
    "composed within one side of the split. Generated and simulated images are only learnt."
)


def method(courses: Sequence[Course], settings: Settings) -> str:
    composed = sum(course.is_composed for course in courses)
    return (
        f"{len(courses) - composed} real and {composed} composed sequences, in {settings.folds} "
        f"folds by patient. The paper's protocol pools {settings.runs} runs, each scored on a fold "
        f"that it did not learn. {_COMPOSED + ' ' if composed else ''}Brackets hold 95% bootstrap "
        "intervals over patients."
    )


def facts(courses: Sequence[Course], settings: Settings, seed: int) -> dict[str, object]:
    outcomes = [course.outcome for course in courses if course.clocked]
    length = f"{settings.steps} steps" if settings.steps else f"{settings.epochs} epochs"
    late = (
        f". {len(courses) - len(outcomes)} more have a recording that began at an unknown hour, "
        "and count in the paper's protocol alone"
    )
    return {
        "Network": f"{settings.layers} LSTM layers of {settings.hidden}, {settings.heads} heads",
        "Training": f"{length}; batches of {settings.batch_size}; learning rate "
        f"{settings.learning_rate}; dropout {settings.dropout}; seed {seed}",
        "Embryos": f"{outcomes.count(True)} blastulated, {outcomes.count(False)} failed, "
        f"{outcomes.count(None)} censored{late if len(courses) > len(outcomes) else ''}",
    }


def limits(courses: Sequence[Course], learnt: Learnt, *, own_timings: bool) -> list[str]:
    odds, composed = learnt.odds, any(course.is_composed for course in courses)
    stated = {
        "It reproduces the paper, whose label mostly reflects how long a recording ran. In the "
        "node it gives no probability for an embryo that shows no cavity.": odds is None,
        "These embryos were a selected group: the Nantes recordings that were annotated are mostly "
        "of embryos that developed well. The base rate is far above that of all a laboratory's "
        "embryos, and is no chance to quote to a patient.": odds is not None and odds.selected,
        "Composed sequences carry each day's stage and nothing else of the embryo, so they cannot "
        "teach what fragments or uneven cells foretell. Their figures are not those of real "
        "sequences, and their intervals ignore how few embryos lent the images.": composed,
        "The real sequences are few, and most have only some frames of their recording, so the "
        "frame that shows a cavity can be missing.": composed and any(c.frames for c in courses),
        "A timeline without hours is scaled to put its own t2 at 26 h. That removes the true "
        "spread of t2, so intervals may cover differently on a laboratory's clock.": composed,
        f"A recording that ends between {LONG_ENOUGH_HOURS:.0f} h and the end of day 6 with no "
        "cavity counts as failed, though such an embryo can still blastulate.": odds is not None,
        "The data has too few time-lapse timelines, so the forecast time is that of the shipped "
        "model.": not own_timings,
        "The forecast time holds only if the embryo blastulates. Culture media shift it.": True,
        "Attention says which days the network weighed. It does not explain the embryo.": True,
    }
    return [limit for limit, applies in stated.items() if applies]
