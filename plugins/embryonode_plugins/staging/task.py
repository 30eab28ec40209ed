"""The frame classifier: its classes, the labels that laboratories write, and when it declines."""

import re
from pathlib import Path

from embryonode.sdk import NOT_AN_EMBRYO, PHASES, Fault, Location, Prediction, Task
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.staging.durations import learn_durations

EMPTY = "empty"
CLASSES = (*(phase.name for phase in PHASES), EMPTY, NOT_AN_EMBRYO)

_NO_EMBRYO = "No embryo is visible. Check that this is a bright-field image of one embryo."
_FAULTS: dict[Fault, str] = {
    "no-embryo": _NO_EMBRYO,
    "several": "The image shows several embryos. Send one image for each.",
    "dark": "The image is too dark to judge. Check the lamp and the exposure.",
    "blurred": "The embryo is out of focus. Refocus and take the image again.",
    "too-small": "The embryo is too few pixels wide. Send the image at its full size.",
    "cut-off": "Much of the embryo lies outside the image. Centre it and take the image again.",
}
_SPELLINGS = {
    "1-cell": "t1 zygote tpb2 tpna tpnf tpn 2pn",
    "2-cell": "t2",
    "3-cell": "t3",
    "4-cell": "t4",
    "5-7-cell": "t5 t6 t7 5cell 6cell 7cell",
    "8+-cell": "t8 t9 t9+ 9+cell " + " ".join(f"{n}cell" for n in range(8, 33)),
    "morula": "tm",
    "early-blastocyst": "tsb",
    "full-blastocyst": "tb blastocyst",
    "expanded-blastocyst": "teb thb blastocyst hatchingblastocyst",
    EMPTY: "tempty emptywell",
    NOT_AN_EMBRYO: "",
}
_COARSE = (
    "1 cell",
    "2 cells",
    *["3-4 cells"] * 2,
    *["5+ cells"] * 2,
    "morula",
    *["blastocyst"] * 3,
)


def _plain(label: str) -> str:
    return re.sub(r"[\s_\-\u2013]", "", label.casefold()).replace("cells", "cell")


def read_label(label: str) -> frozenset[str]:
    """Several stages joined by `|` mean that it is one of them."""
    admitted: set[str] = set()
    for part in map(_plain, label.split("|")):
        word = f"{part}cell" if part.isdigit() else part
        named = {name for name, more in _SPELLINGS.items() if word in (_plain(name), *more.split())}
        if not named:
            raise ValueError(f"'{label}' is not a stage. Use one of {', '.join(CLASSES)}.")
        admitted |= named
    return frozenset(admitted)


def is_empty_well(location: Location, prediction: Prediction) -> bool:
    sure = prediction.probabilities[CLASSES.index(EMPTY)] > 0.8
    return bool(location.fault == "no-embryo" and sure and prediction.strangeness <= 1)


def withholds(location: Location, prediction: Prediction) -> str | None:
    if is_empty_well(location, prediction):
        return None
    if location.fault:
        return _FAULTS[location.fault]
    if prediction.strangeness > 1 or prediction.probabilities[: len(PHASES)].sum() < 0.5:
        return _NO_EMBRYO
    return None


TASK = Task(
    name="staging",
    label="stage",
    classes=CLASSES,
    read_label=read_label,
    scales={
        "ten stages": {EMPTY: EMPTY} | {phase.name: phase.stage for phase in PHASES},
        "coarse": {phase.name: coarse for phase, coarse in zip(PHASES, _COARSE, strict=True)},
    },
    preprocessing=FUSED_CROP,
    withholds=withholds,
    bundle=Path(__file__).with_name("model"),
    limits=(
        "Cells that hide behind others are missed in a single focal plane, so counts from 3 to 8 "
        "are often off by one class. Large fragments can pass for cells.",
        "Few real images of 1 to 8 cells were learnt, and fewest of 3 and of 5 to 7. Those two "
        "classes are mostly answered as a neighbour.",
        "Morula and early blastocyst shade into each other, and published labels disagree on them.",
        "An unfertilised oocyte is reported as 1-cell: pronuclei are not assessed.",
        "A collapsed blastocyst in a single image can be taken for a morula.",
    ),
    learn_extras=learn_durations,
)
