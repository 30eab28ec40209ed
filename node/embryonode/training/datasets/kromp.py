"""The blastocyst dataset of Kromp et al. 2023."""

from pathlib import Path

from embryonode.exports.manifests.tables import Row, read_table
from embryonode.training.datasets.examples import Dataset, Example, images_in, stage_at_expansion

SOURCE = "kromp"
CREDIT = "Kromp et al., Sci Data 10:271, 2023 (doi:10.6084/m9.figshare.20123153). CC BY 4.0."
_PUBLISHED = ("Gardner_train_silver.csv", "Gardner_test_gold_onlyGardnerScores.csv")
_COLUMNS = {f"{part}_{kind}": part for part in ("exp", "icm", "te") for kind in ("silver", "gold")}
_LETTERS = {"0": "A", "1": "B", "2": "C"}


def label_files(root: Path) -> list[Path]:
    return [root / name for name in _PUBLISHED if (root / name).is_file()]


def read_archive(root: Path, tables: list[Path] | None = None) -> Dataset:
    """Rows whose image is present.

    The published split divides patients, so it is only noted, in the label `published-split`.
    """
    images = {image.name: image for image in images_in(root)}
    examples = [
        Example((image,), SOURCE, image.stem, image.stem.split("_")[0].lstrip("0"), _labels(row))
        for table in tables or label_files(root)
        for row in read_table(table, ["image", "exp", "icm", "te"], _COLUMNS)
        if (image := images.get(row["image"]))
    ]
    return Dataset(examples, credits={SOURCE: CREDIT})


def _labels(row: Row) -> dict[str, str]:
    """Grades count from 0; other values mean not defined or not assessable."""
    labels = {f"gardner-{p}": _LETTERS[row[p]] for p in ("icm", "te") if row[p] in _LETTERS}
    labels["published-split"] = "test" if "test" in row.path.name else "train"
    if row["exp"].isdigit():
        expansion = int(row["exp"]) + 1
        labels |= {"gardner-expansion": str(expansion), "stage": stage_at_expansion(expansion)}
    return labels
