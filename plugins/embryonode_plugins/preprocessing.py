"""The one input pipeline of the built-in models. Being equal, they share a backbone pass."""

from embryonode.sdk import Preprocessing, Transform

# Clipping keeps a glaring well wall from swamping the embryo.
_CLIP = {"a_min": -4, "a_max": 4, "b_min": -3.2, "b_max": 3.2, "clip": True}

FUSED_CROP = Preprocessing(
    view="fused",
    transforms=(
        Transform(name="NormalizeInterior"),
        Transform(name="ScaleIntensityRange", arguments=dict(_CLIP)),
    ),
)
