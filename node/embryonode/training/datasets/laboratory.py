"""A laboratory's own data: a manifest, or a folder for each class."""

import re
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests.tables import Row, read_table
from embryonode.training.datasets.examples import Dataset, Example, images_in

_ALIASES = (
    dict.fromkeys(("file", "image", "filename", "file_name", "image_path", "file_path"), "path")
    | dict.fromkeys(("embryo_id", "embryo_name"), "embryo")
    | dict.fromkeys(("patient_id", "patient_group", "group"), "patient")
    | dict.fromkeys(("hpi", "hours_post_insemination"), "hours")
    | {"phase": "stage", "clinic": "source"}
)
_NOT_LABELS = {"path", "embryo", "patient", "hours", "source"}
_EMBRYO_IN_NAME = re.compile(r"(.*well\d+)_run\d+.*|([^_]+)_.+", re.IGNORECASE)


def read_manifest(path: Path) -> Dataset:
    """One row for each image. Paths are relative to the manifest."""
    rows = read_table(path, ["path"], _ALIASES)
    return Dataset([_example(row, path) for row in rows])


def _example(row: Row, manifest: Path) -> Example:
    image = manifest.parent / row["path"].replace("\\", "/")
    if not image.is_file():
        raise row.error(f"there is no image at {image}.")
    if not (row["embryo"] or row["patient"]):
        raise row.error(
            "it names no embryo or patient. Add a column `embryo` or `patient`, so that one "
            "embryo's images cannot be both learnt and scored."
        )
    return Example(
        planes=(image,),
        source=row["source"] or manifest.resolve().parent.name,
        embryo="/".join(filter(None, (row["patient"], row["embryo"]))).casefold(),
        patient=row["patient"].casefold(),
        labels={k.replace("_", "-"): v for k, v in row.cells.items() if v and k not in _NOT_LABELS},
        hours=row.number("hours"),
    )


def read_class_folders(folder: Path, label: str) -> Dataset:
    """`CLASS/EMBRYO/image`, or `CLASS/image` where the name begins with the embryo's."""
    examples = []
    for image in images_in(folder):
        name, *below = image.relative_to(folder).parts
        if not below and label:
            raise EmbryonodeError(
                f"{image} is in no class folder. Give a manifest, or a folder for each class."
            )
        named = _EMBRYO_IN_NAME.fullmatch(image.stem)
        embryo = below[0] if len(below) > 1 else (named[1] or named[2]) if named else image.stem
        labels = {label: name} if label else {}
        examples.append(Example((image,), folder.resolve().name, embryo.casefold(), labels=labels))
    return Dataset(examples)
