"""Why an object is not analysed. A reason never quotes a patient's name or ID: it is logged."""

from embryonode.errors import EmbryonodeError


class UnreadableObjectError(EmbryonodeError):
    """The object is damaged, lacks what identifies it, or cannot be decoded here."""


class NotForAnalysisError(EmbryonodeError):
    """The object is sound, but it is no image, matches no profile or is one of our results."""


class HeldError(EmbryonodeError):
    """It is unclear which embryo, patient or time the images show. A person must look."""
