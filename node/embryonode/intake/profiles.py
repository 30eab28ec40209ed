"""Profiles: data that says where a sender puts the embryo's name, the time and the focal plane."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError

from embryonode.errors import EmbryonodeError
from embryonode.intake.sources import Header, well_formed
from embryonode.sdk import Frozen


def _one_by_one(sources: tuple[str, ...]) -> tuple[str, ...]:
    """In "A or B ~ pattern", two sources share a pattern."""
    return tuple(
        well_formed(place + tilde + pattern)
        for places, tilde, pattern in (each.partition("~") for each in sources)
        for place in places.split(" or ")
    )


Source = Annotated[str, AfterValidator(well_formed)]
Sources = Annotated[tuple[str, ...], AfterValidator(_one_by_one)]


class Reading(Frozen):
    """Where each fact is found. The first source that has a value gives it."""

    specimen_uid: Sources = ()
    embryo_id: Sources = ()
    container: Sources = ()
    well: Sources = ()
    cycle: Sources = ()
    inseminated_at: Sources = ()
    method: Sources = ()
    acquired_at: Sources = ()
    hours_post_insemination: Sources = ()
    run: Sources = ()
    focal_offset_um: Sources = ()
    pixel_size_um: Sources = ()
    simulated: Sources = ()


def _fact(key: str) -> str:
    if key not in Reading.model_fields:
        raise ValueError(f"'{key}' is not a key of [read]")
    return key


class Profile(Frozen):
    name: str
    extends: tuple[str, ...] = ()
    """Profiles that it adds to. One of them must match too, and its sources are tried last."""
    calling_ae: tuple[str, ...] = ()
    """The senders that it is for. Empty means any."""
    match: dict[Source, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(default={})
    """Each source must have one of its values, in any letter case. "" stands for none."""
    finds_one_of: tuple[Annotated[str, AfterValidator(_fact)], ...] = ()
    """Keys of `read`. The profile is only for objects in which it finds one of these facts."""
    series_joined_by: Sources = ()
    """Unnamed images of a series are one embryo if they carry one of these indices."""
    read: Reading

    def matches(self, header: Header, calling_ae: str) -> bool:
        facts = (header.first(*getattr(self.read, key)) for key in self.finds_one_of)
        return (
            (not self.calling_ae or calling_ae.strip() in self.calling_ae)
            and all(header.is_one_of(source, values) for source, values in self.match.items())
            and (not self.finds_one_of or any(facts))
        )

    def on_top_of(self, base: "Profile") -> "Profile":
        sources = {key: own + getattr(base.read, key) for key, own in self.read}
        merged = {
            "calling_ae": self.calling_ae or base.calling_ae,
            "match": base.match | self.match,
            "finds_one_of": self.finds_one_of or base.finds_one_of,
            "series_joined_by": self.series_joined_by + base.series_joined_by,
            "read": Reading(**sources),
        }
        return self.model_copy(update=merged)


@dataclass(frozen=True)
class Profiles:
    in_order: tuple[Profile, ...]

    def select(self, header: Header, calling_ae: str) -> Profile | None:
        return next((each for each in self.in_order if each.matches(header, calling_ae)), None)


def load_profiles(extra_dir: Path | None = None) -> Profiles:
    """A site's profiles come first, by file name, and replace a bundled one of the same name."""
    if extra_dir and not extra_dir.is_dir():
        raise EmbryonodeError(f"The folder of DICOM profiles, {extra_dir}, does not exist.")
    by_name: dict[str, Profile] = {}
    for folder in filter(None, (extra_dir, files("embryonode") / "dicom_profiles")):
        for file in sorted(folder.iterdir(), key=lambda each: each.name):
            if file.name.lower().endswith(".toml") and not file.name.startswith("."):
                profile = _load(file)
                by_name.setdefault(profile.name, profile)
    return Profiles(tuple(each for name in by_name for each in _extended(name, by_name)))


def _extended(name: str, by_name: dict[str, Profile]) -> list[Profile]:
    """One for each profile that it extends."""
    profile = by_name[name]
    others = {key: each for key, each in by_name.items() if key != name}  # So that a loop ends.
    if unknown := [each for each in profile.extends if each not in others]:
        raise EmbryonodeError(
            f"The DICOM profile {name} cannot extend '{unknown[0]}'. It can extend: "
            f"{', '.join(others)}."
        )
    bases = [base for each in profile.extends for base in _extended(each, others)]
    return [profile.on_top_of(base) for base in bases] or [profile]


def _load(file: Traversable) -> Profile:
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return Profile.model_validate({**content, "name": Path(file.name).stem})
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise EmbryonodeError(f"The DICOM profile {file}: {key}: {fault['msg']}.") from error
    except ValueError as error:
        raise EmbryonodeError(f"The DICOM profile {file} is not TOML: {error}.") from error
