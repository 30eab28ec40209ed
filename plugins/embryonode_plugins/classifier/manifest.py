"""What a model's files cannot say about themselves."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveInt,
    StrictInt,
    StrictStr,
    ValidationError,
    field_validator,
    model_validator,
)

from embryonode.sdk import Frozen, PluginError, Transform, View
from embryonode_plugins.stages import STAGES

_LARGEST_BYTES = 1 << 16
_LARGEST_SIDE = 4096


class ModelError(PluginError, ValueError):
    """A model or its manifest cannot be used as it is."""


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _square(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value, value]


Outputs = Literal["logits", "probabilities"]
Classes = Annotated[tuple[StrictStr | StrictInt, ...], Field(min_length=2, max_length=64)]
_Label = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\\\x00-\x1f]+$")]
_Positive = Annotated[FiniteFloat, Field(gt=0, strict=True)]
_Side = Annotated[PositiveInt, Field(le=_LARGEST_SIDE)]


class Domain(Frozen):
    output: str
    """The network's output that grows as an image gets less like the training images."""
    limit: FiniteFloat


class Manifest(Frozen):
    """All that a MONAI Bundle needs. A description is the hint given when its key is wrong."""

    model_config = ConfigDict(str_strip_whitespace=True)

    finding: str = Field(
        pattern=r"^[A-Za-z][A-Za-z0-9-]{0,47}$",
        description='a code of letters, digits and hyphens, such as "quality"',
    )
    meaning: _Label | None = Field(None, description="up to 64 characters")
    stages: Annotated[tuple[str, ...], BeforeValidator(_listed)] = Field(
        min_length=1, description='those that it was trained on, such as ["blastocyst"], or "any"'
    )
    region: Literal["crop", "field"] = Field(description='"crop" or "field"')
    view: View = Field(description='"fused" or "plane"')
    classes: Classes | None = Field(None, description='in output order, such as ["poor", "good"]')
    outputs: Outputs | None = Field(None, description='"logits" or "probabilities"')
    temperature: _Positive | None = Field(None, description="a number above 0")
    domain: Domain | None = Field(None, description="a table with `output` and `limit`")

    @field_validator("stages")
    @classmethod
    def _are_stages(cls, stages: tuple[str, ...]) -> tuple[str, ...]:
        if stages == ("any",):
            return STAGES
        for stage in stages:
            if stage not in STAGES:
                raise ValueError(f"'{stage}' is not one of {', '.join(STAGES)}.")
        return stages

    @classmethod
    def read(cls, file: Path, overrides: Mapping[str, Any]) -> Self:
        if not file.is_file() and not overrides:
            needed = ", ".join(key for key, each in cls.model_fields.items() if each.is_required())
            raise ModelError(f"The model has no manifest. Write {file}, with {needed}.")
        try:
            return cls.model_validate({**(_table(file) if file.is_file() else {}), **overrides})
        except ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is the cause.
            faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            problems = " ".join(dict.fromkeys(map(cls._explain, faults)))
            place = f"{file.name} or the plugin's table" if overrides else file.name
            raise ModelError(f"In {place}: {problems}") from None

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        key, *within = map(str, fault["loc"])
        if fault["type"] == "extra_forbidden" and within:
            return f"`{within[-1]}` does not belong in `{key}`. Put tables last in the file."
        if key not in cls.model_fields:
            return f"`{key}` is no key for this kind of model.{suggestion(key, cls.model_fields)}"
        state = "is missing" if fault["type"] == "missing" and not within else "is wrong"
        return f"`{key}` {state}: give {cls.model_fields[key].description}."


class OnnxManifest(Manifest):
    """An ONNX file knows its shapes, and nothing of how its input was prepared."""

    name: _Label | None = Field(None, description="up to 64 characters")
    version: _Label = Field(description='text in quotes, such as "1.0"')
    classes: Classes = Field(description='them in output order, such as ["poor", "good"]')
    outputs: Outputs = Field(description='"logits" or "probabilities"')
    output: str | None = Field(None, description="the name of the output that holds the scores")
    size: Annotated[tuple[_Side, _Side], BeforeValidator(_square)] | None = Field(
        None, description=f"224, say, or [height, width], up to {_LARGEST_SIDE}"
    )
    fit: Literal["stretch", "centre"] | None = Field(None, description='"stretch" or "centre"')
    resampling: Literal["bilinear", "bicubic", "box", "nearest"] = Field(
        "bilinear", description='"bilinear", "bicubic", "box" or "nearest"'
    )
    colour: Literal["grey", "rgb", "bgr"] = Field(description='"grey", "rgb" or "bgr"')
    pixel_range: tuple[FiniteFloat, FiniteFloat] = Field(
        description="what black and white become, such as [0, 1]"
    )
    mean: Annotated[tuple[FiniteFloat, ...], BeforeValidator(_listed)] = Field(
        (), description="a number, or one for each channel"
    )
    std: Annotated[tuple[_Positive, ...], BeforeValidator(_listed)] = Field(
        (), description="a number above 0, or one for each channel"
    )
    transforms: tuple[Transform, ...] = Field((), description="tables of `name` and `arguments`")

    @model_validator(mode="after")
    def _prepares_an_image(self) -> Self:
        low, high = sorted(self.pixel_range)
        if low == high:
            raise ValueError("`pixel_range` makes black and white the same.")
        if bool(self.mean) != bool(self.std):
            raise ValueError("Give both `mean` and `std`, or neither.")
        # Statistics of 0 to 1 applied to 0 to 255, or the reverse, run without complaint.
        outside = any(not low <= mean <= high for mean in self.mean)
        if outside or any(0 < mean < 1 and high - low > 100 for mean in self.mean):
            raise ValueError(
                f"`mean` is not on the scale of `pixel_range`, {low:g} to {high:g}, which is "
                "applied first. Give both on one scale."
            )
        if self.region == "field" and not self.fit:
            raise ValueError('A field may have any shape. Give `fit`: "stretch" or "centre".')
        if self.colour != "grey" and (self.region, self.view) != ("field", "plane"):
            raise ValueError(
                'Crops and fused images are grey. Write colour = "grey", which fills every channel.'
            )
        return self


def suggestion(word: str, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


def _table(file: Path) -> dict[str, Any]:
    if file.stat().st_size > _LARGEST_BYTES:
        raise ModelError(f"{file.name} is larger than a manifest may be, 64 kB.")
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{file.name} is not TOML in UTF-8: {error}") from None
