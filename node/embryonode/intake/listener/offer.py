"""What the listener accepts: SOP classes, and their transfer syntaxes."""

from collections.abc import Iterable, Mapping, Sequence

from pydicom import uid
from pynetdicom import build_context
from pynetdicom.presentation import PresentationContext

from embryonode.imaging.dicom.frames import UNCOMPRESSED
from embryonode.transport.commitment import PUSH_MODEL
from embryonode.transport.dimse import VERIFICATION

IMAGE_CLASSES = (
    uid.VLMicroscopicImageStorage,
    uid.VideoMicroscopicImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
REPORT_CLASSES = (
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.Comprehensive3DSRStorage,
    uid.ComprehensiveSRStorage,
    uid.EnhancedSRStorage,
)
"""A PACS that forwards everything sends our reports back, and would retry a refusal for ever."""

Offer = Mapping[uid.UID, Sequence[uid.UID]]


def offer(image_syntaxes: Sequence[uid.UID], *, storage: bool, commitment: bool) -> Offer:
    plain = [VERIFICATION, *REPORT_CLASSES * storage, *[PUSH_MODEL] * commitment]
    images = dict.fromkeys(IMAGE_CLASSES * storage, image_syntaxes)
    return {**images, **dict.fromkeys(plain, UNCOMPRESSED)}


def follow_proposal(
    proposal: Iterable[PresentationContext], offered: Offer
) -> list[PresentationContext]:
    """Of the syntaxes in a context, take the sender's first: the one that its file is in.

    pynetdicom has one order for each SOP class. So all first choices precede all second ones, and
    a syntax that is proposed alone, and so needs no preference, comes last.
    """
    ranked: dict[uid.UID, list[tuple[bool, int, str]]] = {}
    for context in proposal:
        if (sop_class := context.abstract_syntax) and sop_class in offered:
            ranked.setdefault(sop_class, []).extend(
                (len(context.transfer_syntax) == 1, rank, syntax)
                for rank, syntax in enumerate(context.transfer_syntax)
                if syntax in offered[sop_class]
            )
    contexts = [
        build_context(sop_class, [syntax for *_, syntax in sorted(choices)] or list(UNCOMPRESSED))
        for sop_class, choices in ranked.items()
    ]
    for context in contexts:
        if context.abstract_syntax == PUSH_MODEL:
            context.scu_role, context.scp_role = False, True  # The caller's (PS3.4 J.3.3.1.2).
    return contexts
