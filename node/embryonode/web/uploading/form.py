"""What an upload says of its files, and the files themselves, saved where they can be read."""

import re
import shutil
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from embryonode.domain import wording
from embryonode.domain.embryo import Specimen
from embryonode.errors import EmbryonodeError
from embryonode.intake.headers import PIXEL_SIZES_UM
from embryonode.web import typed
from embryonode.web.typed import Text

MAX_FILES = 100
MAX_FILE_MEGABYTES = 200


@dataclass
class Dropped:
    """One file, and what became of it."""

    name: str
    path: Path
    embryo: str
    taken_at: str
    problem: str | None = None
    embryo_id: int | None = None
    joined: bool = False
    """Whether its embryo was known before."""
    hours: float | None = None
    acquired_at: datetime | None = None
    note: str = ""

    @property
    def is_dicom(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(132)[128:] == b"DICM" or self.path.suffix.lower() == ".dcm"


class Labels(BaseModel):
    """Only `files` is needed for DICOM, which names its own patient, embryo and time."""

    model_config = ConfigDict(extra="forbid")

    files: list[UploadFile]
    patient_id: Text = ""
    issuer: Text = ""
    family_name: Text = ""
    given_name: Text = ""
    cycle: Text = ""
    inseminated_at: Text = ""
    method: Literal["icsi", "ivf", ""] = ""
    pixel_size_um: Text = ""
    embryo: list[Text] = Field(default=[], description="Once, or once for each file.")
    taken_at: list[Text] = Field(
        default=[], description='Once, or once for each file: a time, or hours as in "116 h".'
    )
    one_embryo: bool = Field(default=False, description="Files with one name show one embryo.")

    @property
    def typed_id(self) -> str:
        return typed.label("The patient's ID", self.patient_id)

    @property
    def pixel_size(self) -> float | None:
        text = self.pixel_size_um.strip().replace(",", ".")
        low, high = PIXEL_SIZES_UM
        if text and not (re.fullmatch(r"\d*\.?\d+", text) and low <= float(text) <= high):
            raise EmbryonodeError(f"The pixel size is a number of µm, from {low:g} to {high:g}.")
        return float(text) if text else None

    def specimen(self, zone: tzinfo, now: datetime) -> Specimen:
        """All that its embryos share."""
        patient = typed.patient(self.patient_id, self.issuer, self.family_name, self.given_name)
        cycle, when = typed.label("The cycle", self.cycle), self.inseminated_at.strip()
        if not (cycle or when):
            raise EmbryonodeError(
                "Give the time of insemination or the cycle. An embryo's name comes again in "
                "every cycle."
            )
        return Specimen(
            uid="",
            identifier="",
            patient=patient,
            cycle=cycle,
            inseminated_at=typed.past_moment("The insemination", when, zone, now) if when else None,
            method=self.method or None,
        )

    def saved(self, folder: Path) -> list[Dropped]:
        if len(self.files) > MAX_FILES:
            raise EmbryonodeError(
                f"That is {len(self.files)} files, and an upload may have {MAX_FILES}. For a "
                "recording, use `embryonode convert` and `embryonode send`."
            )
        names = self._for_each("embryo", self.embryo)
        times = self._for_each("taken_at", self.taken_at)
        dropped = []
        for number, upload in enumerate(self.files):
            name = wording.printable(upload.filename or "")[-200:] or f"File {number + 1}"
            # The name is kept for the focal plane that it may state, and phones repeat names.
            safe = re.sub(r"[^A-Za-z0-9.+-]", "_", name)[-100:].lstrip(".")
            path = folder / str(number) / f"_{safe}"
            dropped.append(Dropped(name, path, names[number], times[number]))
            if (upload.size or 0) > MAX_FILE_MEGABYTES << 20:
                dropped[-1].problem = f"It is over the limit of {MAX_FILE_MEGABYTES} MB for a file."
                continue
            path.parent.mkdir()
            with path.open("wb") as copy:
                shutil.copyfileobj(upload.file, copy)
        return dropped

    def _for_each(self, field: str, values: list[str]) -> list[str]:
        if len(values) not in (0, 1, len(self.files)):
            raise EmbryonodeError(f"Give `{field}` once, or once for each file.")
        return values if len(values) > 1 else (values or [""]) * len(self.files)
