"""Why an object is not analysed. A reason never quotes a patient's name or ID: it is logged."""

from embryonode.errors import EmbryonodeError

# What a sender is told, by C-STORE or STOW-RS (PS3.4 table B.2-1). It retries only the first.
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000


class UnreadableObjectError(EmbryonodeError):
    """The object is damaged, lacks what identifies it, or cannot be decoded here."""


class NotForAnalysisError(EmbryonodeError):
    """The object is sound, but it is no image, matches no profile or is one of our results."""


class HeldError(EmbryonodeError):
    """It is unclear which embryo, patient or time the images show. A person must look."""


class SamePlaceError(HeldError):
    """Two images have one time and one focal plane."""
