"""What a MONAI Bundle's `configs/metadata.json` says, read without MONAI."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from embryonode_plugins.classifier.definition import Class, spelling
from embryonode_plugins.classifier.manifest import ModelError

_FILE = "configs/metadata.json"


@dataclass(frozen=True)
class Metadata:
    name: str
    version: str
    channels: int
    """Of the network's input, after the preprocessing."""
    output: str
    names: tuple[str, ...]
    """The output's `channel_def`, in order. Empty unless it names every channel."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / _FILE).is_file():
            raise ModelError(f"{folder} is no MONAI Bundle: it has no {_FILE}.")
        try:
            content = json.loads((folder / _FILE).read_bytes())
            formats = content["network_data_format"]
            (image,) = formats["inputs"].values()
            output, scores = next(iter(formats["outputs"].items()))
            named = scores.get("channel_def", {})
            order = [str(index) for index in range(scores["num_channels"])]
            names = tuple(str(named[key]) for key in order) if {*named} == {*order} else ()
            name, version = str(content.get("name", folder.name))[:200], str(content["version"])
            return cls(name, version[:64], int(image["num_channels"]), output, names)
        except (ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
            raise ModelError(
                f"{_FILE} must be JSON with a `version` and a `network_data_format` of one input "
                f"and its outputs, each with `num_channels` ({error!r})."
            ) from None

    def classes(self, renamed: Sequence[Class] | None) -> Sequence[Class]:
        """The bundle's own, or the manifest's names for them."""
        if renamed is None:
            if len(self.names) < 2:
                raise ModelError(
                    f"The `channel_def` of '{self.output}' in {_FILE} does not name every class. "
                    "Give `classes` in the manifest, in output order."
                )
            return self.names
        own, given = [*map(spelling, self.names)], [*map(spelling, renamed)]
        # A lone score is that of the second class.
        offset = 1 if len(own) == 1 else 0
        if any(each in given and given.index(each) != at + offset for at, each in enumerate(own)):
            raise ModelError(
                f"`classes` is {list(renamed)}, but the bundle's outputs are {list(self.names)}. "
                "Keep their order. A single output comes second."
            )
        return renamed
