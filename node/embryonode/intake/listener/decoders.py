"""Which transfer syntaxes this installation really decodes, found by decoding a sample of each."""

from pathlib import Path

import numpy as np
from pydicom.uid import UID

from embryonode.imaging.dicom.frames import read_frame
from embryonode.imaging.dicom.layout import H264, TRANSFER_SYNTAXES, UNCOMPRESSED

SAMPLES = Path(__file__).with_name("samples")
"""`RAMP` for each decoder, named by its syntax. tests/intake/samples.py writes them."""
RAMP = np.add.outer(np.arange(0, 128, 4), np.arange(0, 64, 2)).astype(np.uint8)
_LOSS = 8  # Grey levels.


def broken_decoders() -> dict[UID, str]:
    """The syntaxes that must not be offered, each with what went wrong."""
    compressed = (syntax for syntax in TRANSFER_SYNTAXES if syntax not in UNCOMPRESSED)
    samples = {syntax: H264[0] if syntax in H264 else syntax for syntax in compressed}
    faults = {sample: _fault(sample) for sample in set(samples.values())}
    return {syntax: fault for syntax, sample in samples.items() if (fault := faults[sample])}


def _fault(syntax: UID) -> str | None:
    try:
        frame = read_frame(SAMPLES / f"{syntax}.dcm", 0)
        is_right = np.abs(np.atleast_3d(frame).mean(axis=2) - RAMP).max() <= _LOSS
    except Exception as error:  # A codec that is missing or will not load can raise anything.
        return f"{type(error).__name__}: {error}"
    return None if is_right else "It gives the wrong pixels."
