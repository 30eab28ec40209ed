"""Lays a grid of evidence over the window that was cropped."""

import cv2
import numpy as np

from embryonode.imaging.localisation import Square
from embryonode.sdk import EvidenceMap, Floats

_FINEST = 32


def evidence_map(grid: Floats, window: Square) -> EvidenceMap | None:
    """None if the grid is zero everywhere."""
    cells = np.asarray(grid, np.float64)
    if cells.ndim != 2 or not 2 <= len(cells) == cells.shape[1]:
        raise ValueError(f"Evidence needs a square grid of at least 2 x 2, not {cells.shape}.")
    if not np.isfinite(cells).all():
        raise ValueError("The grid of evidence holds NaN or infinity.")
    if len(cells) > _FINEST:
        cells = np.asarray(cv2.resize(cells, (_FINEST, _FINEST), interpolation=cv2.INTER_AREA))
    if not cells.any():
        return None
    per_cent = np.rint(cells / np.abs(cells).max() * 100).astype(int)
    return EvidenceMap(left=window.left, top=window.top, side=window.side, cells=per_cent.tolist())
