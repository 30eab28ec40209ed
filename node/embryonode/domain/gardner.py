"""A written Gardner grade, taken apart."""

from embryonode.sdk.findings import Value
from embryonode.sdk.standard import GARDNER_PARTS


def parts_of(grade: Value) -> dict[str, Value]:
    """By code, as 4, "A" and "B" from "4AB". Grades 1 and 2 have no letters."""
    expansion, *letters = list(str(grade))
    marks: list[Value] = [int(expansion), *letters]
    return dict(zip(GARDNER_PARTS, marks, strict=False))
