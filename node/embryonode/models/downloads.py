"""Third-party model files, each pinned to a revision and a hash."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.errors import EmbryonodeError
from embryonode.progress import Progress, silent


@dataclass(frozen=True)
class Download:
    filename: str
    repository: str
    revision: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.path}"


BACKBONE_WEIGHTS = Download(
    "dinov2-small.safetensors",
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
_MINILM = ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
SENTENCE_ENCODER = Download(
    "all-MiniLM-L6-v2.onnx",
    *_MINILM,
    "onnx/model_quantized.onnx",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
SENTENCE_TOKENIZER = Download(
    "all-MiniLM-L6-v2.tokenizer.json",
    *_MINILM,
    "tokenizer.json",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
DOWNLOADS = (BACKBONE_WEIGHTS, SENTENCE_ENCODER, SENTENCE_TOKENIZER)


def default_models_dir() -> Path:
    """Where models live unless a configuration says otherwise."""
    if chosen := os.environ.get("EMBRYONODE_MODELS_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "embryonode/models"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(download: Download, models_dir: Path) -> bool:
    path = models_dir / download.filename
    return path.is_file() and sha256_of(path) == download.sha256


def fetch(
    download: Download, models_dir: Path, *, source: Path | None = None, progress: Progress = silent
) -> None:
    """Install one file from the hub, or from the folder `source`. It appears only once verified."""
    origin = source / download.filename if source else download.url
    with TemporaryDirectory(dir=models_dir) as scratch:
        partial = Path(scratch) / download.filename
        if isinstance(origin, str):
            _stream(origin, partial, progress)
        elif origin.is_file():
            shutil.copyfile(origin, partial)
        else:
            raise EmbryonodeError(f"{origin} is missing. Save {download.url} under that name.")
        if (found := sha256_of(partial)) != download.sha256:
            raise EmbryonodeError(
                f"{origin} has the SHA-256 {found}, not the pinned {download.sha256}. "
                "It was not installed; fetch it again."
            )
        partial.replace(models_dir / download.filename)


def _stream(url: str, target: Path, progress: Progress) -> None:
    import httpx

    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=120) as response,
            target.open("wb") as file,
        ):
            response.raise_for_status()
            total = int(response.headers.get("content-length", 0))
            for chunk in response.iter_bytes(1 << 20):
                file.write(chunk)
                progress(f"Downloading {target.name}", response.num_bytes_downloaded, total)
    except httpx.HTTPError as error:
        raise EmbryonodeError(
            f"Could not download {url}: {error}. Without internet access, copy the models folder "
            "of another machine and run `embryonode models pull --from FOLDER`."
        ) from error
