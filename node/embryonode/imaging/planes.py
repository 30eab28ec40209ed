"""Which planes of a focal stack can be used."""

from embryonode.domain.embryo import FocalStack
from embryonode.domain.results import SkippedImage
from embryonode.imaging.pixels import UnreadableImageError, decode
from embryonode.sdk import Pixels


def usable_planes(stack: FocalStack) -> tuple[list[Pixels], tuple[SkippedImage, ...]]:
    """Those that can be read and have the usual size, and why each other one is left out."""
    planes, skipped = {}, []
    for image in stack.planes:
        try:
            planes[image] = decode(image)
        except UnreadableImageError as error:
            skipped.append(SkippedImage(name=image.name, reason=str(error)))
    shapes = [pixels.shape[:2] for pixels in planes.values()]
    usual = max(shapes, key=lambda shape: (shapes.count(shape), shape), default=None)
    for image in [image for image, pixels in planes.items() if pixels.shape[:2] != usual]:
        reason = "Its size differs from that of the other focal planes."
        skipped.append(SkippedImage(name=image.name, reason=reason))
        del planes[image]
    return list(planes.values()), tuple(skipped)
