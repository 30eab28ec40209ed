"""Puts the downloaded models in place, and exports the shared backbone from them."""

import importlib.util
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import BACKBONE_WEIGHTS, DOWNLOADS, fetch, is_intact
from embryonode.models.language import LanguageModel, convert
from embryonode.progress import Progress, silent

BACKBONE_LAYERS = (3, 6, 9, 12)
"""Where the backbone is cut. Plugins can read the tokens there, and branch off."""
_HEADS = 6


def segment_path(models_dir: Path, layer: int) -> Path:
    return models_dir / f"dinov2-small-{BACKBONE_WEIGHTS.sha256[:8]}-to-layer-{layer}.onnx"


def draft_path(models_dir: Path, layer: int) -> Path:
    """The same segment in 8-bit arithmetic, for skimming a recording."""
    return segment_path(models_dir, layer).with_suffix(".8-bit.onnx")


def missing(models_dir: Path) -> list[Path]:
    downloads = [models_dir / download.filename for download in DOWNLOADS]
    kinds = (segment_path, draft_path)
    segments = [path(models_dir, layer) for path in kinds for layer in BACKBONE_LAYERS]
    return [path for path in (*downloads, *segments) if not path.is_file()]


def require_installed(models_dir: Path) -> None:
    if absent := missing(models_dir):
        raise EmbryonodeError(
            f"{absent[0].name} is not in {models_dir}. Run `embryonode models pull` first."
        )


def pull(
    models_dir: Path,
    *,
    source: Path | None = None,
    verify: bool = False,
    progress: Progress = silent,
) -> None:
    """Install what is missing. With `verify`, also replace what has been damaged since."""
    models_dir.mkdir(parents=True, exist_ok=True)
    absent = missing(models_dir)
    for download in DOWNLOADS:
        if models_dir / download.filename in absent or (
            verify and not is_intact(download, models_dir)
        ):
            fetch(download, models_dir, source=source, progress=progress)
    for done, layer in enumerate(BACKBONE_LAYERS):
        path = segment_path(models_dir, layer)
        if path in absent or (verify and not _loads(path)):
            progress("Exporting the backbone to ONNX", done, len(BACKBONE_LAYERS))
            _export_segment(models_dir, layer)
    drafts = [draft_path(models_dir, layer) for layer in BACKBONE_LAYERS]
    if any(path in absent or (verify and not _loads(path)) for path in drafts):
        _quantise_segments(models_dir)


def require_llm_extra() -> None:
    if not (importlib.util.find_spec("llama_cpp") and importlib.util.find_spec("gguf")):
        raise EmbryonodeError(
            "A language model needs the extra `llm`. In a clone, run `pip install '.[llm]'` "
            "or `make install EXTRAS=llm`."
        )


def pull_language_model(
    model: LanguageModel,
    models_dir: Path,
    *,
    source: Path | None = None,
    progress: Progress = silent,
) -> Path:
    """Fetch what is missing or damaged, and make the GGUF file anew from it."""
    require_llm_extra()
    models_dir.mkdir(parents=True, exist_ok=True)
    for download in model.downloads:
        if not is_intact(download, models_dir):
            fetch(download, models_dir, source=source, progress=progress)
    convert(model, models_dir, progress)
    return model.path(models_dir)


def _loads(path: Path) -> bool:
    from embryonode.models.runtime import Network

    try:
        Network(path)
    except Exception:  # ONNX Runtime's errors share no base class.
        return False
    return True


def _export_segment(models_dir: Path, layer: int) -> None:
    import torch

    from embryonode.models.dinov2 import WIDTH, segment
    from embryonode.models.export import export

    shape = (2, 1, 224, 224) if layer == BACKBONE_LAYERS[0] else (2, 257, WIDTH)
    examples = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    network = segment(models_dir / BACKBONE_WEIGHTS.filename, layer - 3, layer)
    export(network, examples, segment_path(models_dir, layer))


def _quantise_segments(models_dir: Path) -> None:
    """The large channels are the same whatever the image, so noise of several grains finds them."""
    import cv2
    import numpy as np

    from embryonode.models.quantising import quantise

    rng = np.random.default_rng(0)
    grains = [rng.standard_normal((side, side), np.float32) for side in (7, 14, 28, 56, 112)]
    images = [cv2.resize(each, (224, 224), interpolation=cv2.INTER_CUBIC) for each in grains]
    seen = np.array(images, np.float32)[:, None]
    for layer in BACKBONE_LAYERS:
        source, target = segment_path(models_dir, layer), draft_path(models_dir, layer)
        seen = quantise(source, seen, target, heads=_HEADS)
