"""The guideline passages, and what each may be cited for."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from embryonode.domain import consensus
from embryonode.domain.results import Citation
from embryonode.sdk import Finding, Frozen, Guidance


class Passage(Frozen):
    text: str
    citation: Citation
    about: tuple[str, ...] = ()
    """Topics: "code" for any value, "code=value" for one, and "code=?" for an uncertain one."""
    stages: tuple[str, ...] = ()
    """If given, it holds only for an embryo that is surely in one of these."""
    id: str = ""
    heading: str = ""

    @property
    def searched(self) -> str:
        return f"{self.heading}. {self.text}" if self.heading else self.text


def passages_of(guidance: Iterable[Guidance]) -> list[Passage]:
    """Plugins' own."""
    return [
        Passage(
            text=each.text,
            citation=Citation(id=each.key, source=each.source),
            about=each.about,
            stages=each.stages,
        )
        for each in guidance
    ]


@cache
def load_passages() -> tuple[Passage, ...]:
    corpus = tomllib.loads(files(__package__).joinpath("passages.toml").read_text("utf-8"))
    citations = {key: Citation(id=key, source=text) for key, text in corpus["sources"].items()}
    citations[consensus.CITATION.id] = consensus.CITATION
    return tuple(
        Passage(citation=citations[fields.pop("source")], **fields) for fields in corpus["passages"]
    )


def topics(finding: Finding) -> tuple[str, str]:
    """The entries of `about` that a finding with a value answers to."""
    return finding.code, f"{finding.code}={'?' if finding.alternatives else finding.value}"
