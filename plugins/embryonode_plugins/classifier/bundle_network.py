"""A MONAI Bundle, run from its own inference config, without its data set or its handlers."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from monai.bundle.config_parser import ConfigParser
from monai.inferers.inferer import SimpleInferer
from monai.transforms.io.dictionary import LoadImaged
from PIL import Image

from embryonode.sdk import Pixels
from embryonode_plugins.classifier.bundle_metadata import Metadata
from embryonode_plugins.classifier.bundle_postprocessing import Postprocessing, flattened
from embryonode_plugins.classifier.manifest import Manifest, ModelError
from embryonode_plugins.classifier.network import Output, one_number, trial_images


class BundleNetwork:
    def __init__(self, folder: Path, metadata: Metadata, manifest: Manifest) -> None:
        self._metadata, self._domain = metadata, manifest.domain
        config = _config(folder)
        self._preprocessing = _part(config, "dataset::transform", "preprocessing")
        self._key = _image_key(self._preprocessing)
        self._mode = self._file_mode()
        self._network = _part(config, "evaluator::network", "network", "network_def")
        if not isinstance(self._network, torch.nn.Module):
            raise ModelError("The inference config has no `network` or `network_def`.")
        self.weights = _load_weights(self._network, config, folder)
        self._network.eval()
        self._device = next(self._network.parameters()).device
        self._inferer = _part(config, "evaluator::inferer", "inferer") or SimpleInferer()
        last = "evaluator::postprocessing" if "evaluator" in config else "postprocessing"
        self._postprocessing = Postprocessing.of(_part(config, last))
        trials = [self(image).scores for image in trial_images()]
        self.scale = self._postprocessing.scale(trials, manifest.outputs)
        if self.scale == "independent" and manifest.temperature:
            raise ModelError("A sigmoid for each class has no `temperature`. Leave it out.")
        is_as_taken = (manifest.region, manifest.view) == ("field", "plane")
        self.takes_colour = self._mode == "RGB" and is_as_taken
        sources = (*folder.glob("configs/*.*"), *folder.glob("scripts/**/*.py"))
        self.files = [self.weights, *sorted(sources)]

    def __call__(self, image: Pixels) -> Output:
        example, novelty = self._prepared(image, self._mode), 0.0
        with torch.no_grad():
            output = self._inferer(example[self._key][None].to(self._device), self._network)
            named = output if isinstance(output, Mapping) else {self._metadata.output: output}
            if self._domain:
                check = self._domain.output
                novelty = one_number(_named(named, check).cpu(), check)
            scores = self._postprocessing(example, _named(named, self._metadata.output)[0])
        return Output(scores, novelty)

    def _prepared(self, image: Pixels, mode: str) -> dict[str, Any]:
        """Through a file, because MONAI's reader swaps the axes and later steps read its header."""
        with TemporaryDirectory() as scratch:
            file = Path(scratch) / "image.png"
            Image.fromarray(image).convert(mode).save(file, compress_level=0)
            example: dict[str, Any] = self._preprocessing({self._key: str(file)})
        return example

    def _file_mode(self) -> str:
        """The kind of file from which the preprocessing makes the channels that are declared."""
        channels, outcomes = self._metadata.channels, []
        for mode in ("RGB", "L") if channels == 3 else ("L", "RGB"):
            try:
                shape = tuple(self._prepared(trial_images()[0], mode)[self._key].shape)
            except Exception as error:  # The bundle's own code may raise anything.
                outcomes.append(_cause(error))
                continue
            if len(shape) == 3 and shape[0] == channels:
                return mode
            outcomes.append(f"the shape {shape}")
        raise ModelError(
            f"The metadata declares {channels} channels, but from a grey or RGB PNG the "
            f"preprocessing gives {' or '.join(dict.fromkeys(outcomes))}."
        )


def _config(folder: Path) -> ConfigParser:
    files = [f for end in ("json", "yaml", "yml") for f in folder.glob(f"configs/inference.{end}")]
    if len(files) != 1:
        raise ModelError("The bundle needs one configs/inference.json or .yaml.")
    if str(folder) not in sys.path:  # For its `scripts` package, as `monai.bundle run` does.
        sys.path.insert(0, str(folder))
    config = ConfigParser()
    config.read_config(files[0])
    config.read_meta(folder / "configs/metadata.json")
    config["bundle_root"] = str(folder)
    # Left unmade, since a saver may need a writer that only the bundle's `initialize` registers.
    for _, saver in _components(config.get(), ("SaveImaged", "SaveImageD", "SaveClassificationd")):
        saver["_disabled_"] = True
    return config


def _part(config: ConfigParser, *ids: str) -> Any:
    """The first that the config has. Only what it refers to is made."""
    if not (found := next((each for each in ids if _has(config, each)), None)):
        return None
    try:
        return config.get_parsed_content(found)
    except Exception as error:
        raise ModelError(f"The bundle's `{found}` cannot be made: {_cause(error)}") from error


def _has(config: ConfigParser, id_: str) -> bool:
    owner, _, key = id_.rpartition("::")
    table = config.get(owner)
    return isinstance(table, dict) and key in table


def _image_key(preprocessing: Any) -> str:
    loaders = [step for step in flattened(preprocessing) if isinstance(step, LoadImaged)]
    keys = [str(key) for loader in loaders for key in loader.keys]
    if len(keys) != 1:
        raise ModelError(
            f"The `preprocessing` must read one image with LoadImaged, and reads {keys or 'none'}."
        )
    return keys[0]


def _load_weights(network: torch.nn.Module, config: ConfigParser, folder: Path) -> Path:
    """Strictly, since a layer that missed its weights would still give answers."""
    loaders = dict(_components(config.get(), ("CheckpointLoader",)))
    files = [folder / str(_part(config, f"{each}::load_path")) for each in loaders]
    files = files or sorted(folder.glob("models/*.pt"))
    if len({*files}) != 1 or not files[0].is_file():
        raise ModelError(
            "The bundle needs one file of weights: models/model.pt, or the one that its "
            f"CheckpointLoader names. It gives {', '.join(map(str, files)) or 'none'}."
        )
    keys = [key for loader in loaders.values() for key in loader.get("load_dict", ())] or ["model"]
    try:
        state = torch.load(files[0], map_location="cpu", weights_only=True)
        network.load_state_dict(state.get(keys[0], state))
    except Exception as error:
        raise ModelError(f"{files[0].name} holds no weights for this network: {error}") from error
    return files[0]


def _components(item: Any, kinds: tuple[str, ...], id_: str = "") -> Iterator[tuple[str, Any]]:
    """The id and the table of each one of these classes, wherever it stands in a config."""
    if isinstance(item, dict) and str(item.get("_target_")).endswith(kinds):
        yield id_.removeprefix("::"), item
    elif isinstance(item, dict | list):
        for key, each in item.items() if isinstance(item, dict) else enumerate(item):
            yield from _components(each, kinds, f"{id_}::{key}")


def _named(outputs: Mapping[str, Any], name: str) -> torch.Tensor:
    if not isinstance(found := outputs.get(name), torch.Tensor):
        raise ModelError(f"The network returns no tensor '{name}', alone or in a dictionary.")
    return found


def _cause(error: BaseException) -> str:
    """MONAI wraps an error in several others, which do not repeat its message."""
    return _cause(error.__cause__) if error.__cause__ else f"{type(error).__name__}: {error}"
