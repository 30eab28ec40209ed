"""What an analyser says about an embryo, and the definitions that give it meaning."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt, model_validator

Value = StrictInt | FiniteFloat | str
# A DICOM code value is an SH of 16 characters and its meaning an LO of 64 (PS3.3 table 8.8-1a).
DicomCode = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,16}$")]
Meaning = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\\\x00-\x1f]+$")]
Outline = Annotated[tuple[tuple[FiniteFloat, FiniteFloat], ...], Field(max_length=256)]
"""Corners of a polygon: x and y, in the pixels of a whole image."""


class Frozen(BaseModel):
    """An immutable value that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Choice(Frozen):
    """One value that a categorical finding can take."""

    value: StrictInt | str
    meaning: Meaning
    dicom_code: DicomCode


class EvidenceMap(Frozen):
    """Where an image speaks for a finding's value, and where against it."""

    left: FiniteFloat
    top: FiniteFloat
    side: Annotated[FiniteFloat, Field(gt=0)]
    """The square that it covers, in the pixels of the whole image. It may overhang the edge."""
    cells: Annotated[
        tuple[tuple[Annotated[int, Field(ge=-100, le=100)], ...], ...],
        Field(min_length=2, max_length=32),
    ]
    """Rows from the top, in per cent of the strongest evidence. Positive is for the value."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if any(len(row) != len(self.cells) for row in self.cells):
            raise ValueError("An evidence map needs as many cells in each row as it has rows.")
        return self


class Finding(Frozen):
    """One statement about an embryo: reported, uncertain (it has alternatives) or withheld."""

    code: str
    value: Value | None = None
    unit: str | None = None
    """UCUM. The node fills it in from the definition."""
    at_hours: FiniteFloat | None = None
    """Hours post insemination of the image that was assessed."""
    interval: tuple[FiniteFloat, FiniteFloat] | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    """The probability that the value is right or, with an interval, that it lies within it."""
    alternatives: tuple[Value, ...] = ()
    """Other values that cannot be excluded."""
    withheld: Annotated[str, Field(min_length=1)] | None = None
    """Why there is no value, in words that a person can act on."""
    evidence: tuple[int, ...] = ()
    """Indices of the time points that decided it, the most telling first."""
    weights: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()
    """Each time point's share in the decision, in the order of `evidence`, if that is known."""
    outline: Outline = ()
    """The region that it is about, in the first evidence's image."""
    evidence_map: EvidenceMap | None = None
    """Over the first evidence's image."""
    note: Annotated[str, Field(min_length=1, max_length=2000)] | None = None
    """How it was reached, in sentences for an embryologist."""
    plugin: str = ""
    """The node fills it in."""

    @model_validator(mode="after")
    def _is_one_statement(self) -> Self:
        if (self.value is None) == (self.withheld is None):
            raise ValueError(f"'{self.code}' needs either a value or a reason in `withheld`.")
        if self.withheld and (self.alternatives or self.interval or self.confidence is not None):
            raise ValueError(
                f"'{self.code}' is withheld, so it has no confidence, interval or alternatives."
            )
        if len(self.weights) not in (0, len(self.evidence)):
            raise ValueError(f"'{self.code}' needs as many weights as it has evidence, or none.")
        if self.outline and not (self.evidence and len(self.outline) >= 3):
            raise ValueError(f"The outline of '{self.code}' needs evidence and three points.")
        if self.evidence_map and (self.withheld or not self.evidence):
            raise ValueError(f"The evidence map of '{self.code}' needs evidence and a value.")
        if self.value in self.alternatives:
            raise ValueError(f"'{self.code}' lists its own value among its alternatives.")
        if self.interval and not (
            isinstance(self.value, int | float)
            and self.interval[0] <= self.value <= self.interval[1]
        ):
            raise ValueError(f"'{self.code}': {self.value!r} is not within {self.interval}.")
        return self


class FindingDefinition(Frozen):
    """A kind of finding. It is categorical (`choices`) or numeric (`unit`)."""

    code: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,47}$")]
    meaning: Meaning
    dicom_code: DicomCode
    choices: tuple[Choice, ...] = ()
    unit: Annotated[str, Field(min_length=1, max_length=16)] | None = None
    """UCUM, such as "h", "um" or "1"."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if bool(self.choices) == bool(self.unit):
            raise ValueError(f"'{self.code}' needs either `choices` or a `unit`.")
        if self.unit and not all("!" <= each <= "~" and each != "\\" for each in self.unit):
            raise ValueError(f"{self.unit!r} is not UCUM, which is ASCII without spaces: 'um2/h'.")
        for key in ("value", "dicom_code"):
            if len({str(getattr(each, key)) for each in self.choices}) < len(self.choices):
                raise ValueError(f"Two choices of '{self.code}' have the same `{key}`.")
        words = (text for each in self.choices for text in (each.meaning, str(each.value)))
        if not all(text.strip() for text in (self.meaning, *words)):
            raise ValueError(f"'{self.code}' has a blank meaning or value.")
        return self

    def choice(self, value: Value) -> Choice:
        for choice in self.choices:
            if choice.value == value:
                return choice
        allowed = ", ".join(repr(choice.value) for choice in self.choices)
        raise ValueError(f"{value!r} is not a value of '{self.code}'. Use one of {allowed}.")

    def check(self, finding: Finding) -> None:
        """Raise `ValueError` unless the finding's values and unit fit this definition."""
        if finding.unit not in (None, self.unit):
            raise ValueError(f"'{self.code}' has the unit {self.unit!r}, not {finding.unit!r}.")
        for value in () if finding.value is None else (finding.value, *finding.alternatives):
            if self.choices:
                self.choice(value)
            elif isinstance(value, str):
                raise ValueError(f"'{self.code}' is a number in {self.unit}, not {value!r}.")
