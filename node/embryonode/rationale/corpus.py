"""The guideline passages, and which findings may cite each."""

import tomllib
from importlib.resources import files

from embryonode.domain.results import Citation
from embryonode.sdk import Finding, FindingDefinition, Frozen


class Passage(Frozen):
    text: str
    citation: Citation
    about: tuple[str, ...]
    stages: tuple[str, ...] = ()

    def fits(self, stage: Finding | None) -> bool:
        """Whether it holds at every stage that the embryo may be in."""
        possible = {stage.value, *stage.alternatives} if stage else {None}
        return not self.stages or possible <= set(self.stages)


def load_passages() -> tuple[Passage, ...]:
    corpus = tomllib.loads(files(__package__).joinpath("passages.toml").read_text("utf-8"))
    passages = []
    for fields in corpus["passages"]:
        key = fields.pop("source")
        passages.append(Passage(citation=Citation(id=key, source=corpus["sources"][key]), **fields))
    return tuple(passages)


def topics(finding: Finding, definition: FindingDefinition) -> tuple[str, ...]:
    """The entries of `about` that this finding answers to."""
    if finding.alternatives:
        return finding.code, f"{finding.code}=?"
    if definition.unit:
        return (finding.code,)
    return finding.code, f"{finding.code}={finding.value}"
