"""The collection of public images that the bundled models are built from: a folder per source."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from embryonode.exports.manifests.tables import read_table
from embryonode.training.datasets import kromp, nantes
from embryonode.training.datasets.examples import (
    Dataset,
    Example,
    Polygon,
    images_in,
    stage_at_expansion,
)


def read(folder: Path) -> Dataset | None:
    """The whole collection or one of its sources; None for any other folder."""
    folders = [folder.resolve(), *sorted(folder.iterdir())]
    sources = [
        each for each in folders if each.name in _SOURCES and any(each.glob(_SOURCES[each.name][0]))
    ]
    if not sources:
        return None
    dataset = Dataset()
    for source in sources:
        _, reader, credit = _SOURCES[source.name]
        dataset += Dataset(list(reader(source)), credits={source.name: credit})
        labelled = {example.embryo for example in dataset.examples if example.labels}
        original = nantes.read_phases(source / "timelines-original")
        phases = {embryo: rows for embryo, rows in original.items() if embryo in labelled}
        dataset.timelines |= nantes.timelines(phases | nantes.read_phases(source / "timelines"))
    return dataset


def _polygons(shapes: Iterable[list[list[float]]]) -> tuple[Polygon, ...]:
    return tuple(tuple((x, y) for x, y in points) for points in shapes)


def _nantes(folder: Path) -> Iterator[Example]:
    for table in ("frames.csv", "late-crops.csv"):
        for row in read_table(folder / table, ["path", "embryo", "phase"]):
            phase, embryo = row["phase_revised"] or row["phase"], row["embryo"]
            yield Example(
                (folder / row["path"],),
                folder.name,
                embryo,
                nantes.patient_of(embryo),
                {"stage": phase} if phase else {},
                row.number("hours"),
                frame=row.number("run") or row.number("run_inferred"),
            )


def _stork(folder: Path) -> Iterator[Example]:
    stacks: dict[str, dict[int, Path]] = defaultdict(dict)
    labels = {}
    for image in images_in(folder):
        embryo, offset, grade = image.stem.split("_")[-3:]
        stacks[embryo][int(offset)] = image
        quality = image.stem.split("_")[0] if image.parent.name == "test" else image.parent.name
        labels[embryo] = {"stage": "tSB|tB|tEB", "quality": quality, "veeck-grade": grade}
    for embryo, planes in stacks.items():
        stack = tuple(planes[offset] for offset in sorted(planes))
        yield Example(stack, folder.name, embryo, labels=labels[embryo])


def _stork_v(folder: Path) -> Iterator[Example]:
    for image in images_in(folder):
        embryo, _, hours, phase, _ = image.stem.split("_")
        yield Example((image,), folder.name, embryo, "", {"stage": f"t{phase}"}, float(hours))


def _embpred(folder: Path) -> Iterator[Example]:
    """Its embryos are not named, so it is all one group."""
    for image in images_in(folder):
        if image.parent.name != "z-stack":
            yield Example((image,), folder.name, "all", labels={"stage": image.stem})
    stack = sorted(images_in(folder / "z-stack"), key=lambda image: int(image.stem[1:]))
    yield Example(tuple(stack), folder.name, "all")


def _cleavage(folder: Path) -> Iterator[Example]:
    for image in images_in(folder):
        shapes = json.loads(image.with_suffix(".json").read_bytes())["shapes"]
        cells = _polygons(shape["points"] for shape in shapes if shape["label"] == "cell")
        embryo = image.stem.split("_RUN")[0]
        yield Example((image,), folder.name, embryo, labels={"stage": str(len(cells))}, cells=cells)


def _presacan(folder: Path) -> Iterator[Example]:
    """The generator was asked for a stage, and counts cells loosely past four."""
    loosely = {"8cell": "t5|t8", "Blastocyst": "tSB|tB|tEB"}
    for image in images_in(folder):
        stage = loosely.get(image.parent.name, image.parent.name)
        yield Example((image,), folder.name, image.stem, labels={"stage": stage}, generated=True)


def _sfu(folder: Path) -> Iterator[Example]:
    polygons = json.loads((folder / "polygons.json").read_bytes())
    images = {image.stem: image for image in images_in(folder)}
    for row in read_table(folder / "labels.csv", ["name", "group", "exp", "icm", "te"]):
        name, labels = row["name"], {"stage": stage_at_expansion(int(row["exp"]))}
        labels["gardner-expansion"] = row["exp"]
        if int(row["exp"]) >= 3:  # It also gives letters where Gardner defines none.
            labels |= {"gardner-icm": row["icm"], "gardner-te": row["te"]}
        regions = {part: _polygons(shapes) for part, shapes in polygons.get(name, {}).items()}
        cells = tuple(shape for shapes in regions.values() for shape in shapes)
        yield Example(
            (images[name],), folder.name, name, row["group"], labels, cells=cells, regions=regions
        )


def _hung_vuong(folder: Path) -> Iterator[Example]:
    """It gives no stages, but no embryo has a cavity on day 3."""
    good = {
        row["image"]: row["class"] == "1"
        for row in read_table(folder / "labels.csv", ["image", "class"])
    }
    for image in images_in(folder):
        labels = {"stage": "t1|t2|t3|t4|t5|t8|tM"} if image.name.startswith("D3") else {}
        if not labels and image.name in good:
            labels["quality"] = "good" if good[image.name] else "poor"
        yield Example((image,), folder.name, image.stem, labels=labels)


def _kromp(folder: Path) -> list[Example]:
    return kromp.read_archive(folder, [folder / "train.csv", folder / "test.csv"]).examples


_RESEARCH = "No licence was found: research use only."
_SOURCES: dict[str, tuple[str, Callable[[Path], Iterable[Example]], str]] = {
    "nantes": (
        "late-crops.csv",
        _nantes,
        f"{nantes.CREDIT} Crops by github.com/nKawde/Automated-CS-Detection; revised timelines by "
        "github.com/LiangzunFu/EMFiT.",
    ),
    "stork": ("train/good", _stork, "Khosravi et al., npj Digit Med 2019; ih-lab/STORK. MIT."),
    "stork-v": ("*_SB_*.jpg", _stork_v, "github.com/ih-lab/stork-v. MIT."),
    "embpred": ("z-stack", _embpred, "github.com/berkyalcinkaya/embpred. BSD-style."),
    "cleavage": (
        "*.json",
        _cleavage,
        "github.com/12austincc/Cleavage-StageEmbryoSegmentation. MIT.",
    ),
    "presacan-synthetic": (
        "2cell",
        _presacan,
        "Generated images by Presacan et al.; github.com/orianapresacan/EmbryoStageGen. MIT.",
    ),
    "sfu": (
        "polygons.json",
        _sfu,
        "Saeedi et al., IEEE TBME 64(12):2968, 2017; polygons by "
        f"github.com/chenluxin-git/Blastocyst-TE-cell-segmentation-dataset. {_RESEARCH}",
    ),
    "hung-vuong": ("images/D3_*", _hung_vuong, f"Hung Vuong Hospital; ISODS 2023. {_RESEARCH}"),
    "kromp": ("expected-scores.csv", _kromp, kromp.CREDIT),
}
"""By folder name: a pattern that proves the layout, the reader, and the credit."""
