"""States each finding, followed by the passages that bear on it. Nothing is generated."""

from collections import defaultdict
from pathlib import Path

from embryonode.domain import wording
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.rationale.corpus import Passage, load_passages, topics
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.rationale.retrieval import Retriever
from embryonode.sdk import Finding

PASSAGES_PER_FINDING = 2
_METHODS = {"icsi": "Insemination was by ICSI.", "ivf": "Insemination was by conventional IVF."}


class Composer:
    def __init__(self, models_dir: Path) -> None:
        self._retriever = Retriever(load_passages(), SentenceEncoder(models_dir))

    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale:
        """A line for each finding with a value, then one for each reason for withholding."""
        lines = [wording.SIMULATED] if specimen.simulated else []
        if specimen.method:
            lines.append(_METHODS[specimen.method])
        cited: list[Passage] = []
        withheld = defaultdict(list)
        for finding in analysis.findings:
            if finding.withheld:
                withheld[finding.withheld].append(finding.code)
                continue
            passages = [each for each in self._passages(analysis, finding) if each not in cited]
            cited += passages
            statement = wording.statement(finding, analysis.definition(finding))
            lines.append(" ".join([statement, *map(_cite, passages)]))
        for reason, codes in withheld.items():
            lines.append(wording.sentence(f"Withheld ({', '.join(codes)}): {reason}"))
        lines += [wording.sentence(limit) for run in analysis.plugins for limit in run.limits]
        if not analysis.findings:
            lines.append("Nothing was measured.")
        citations = dict.fromkeys(passage.citation for passage in cited)
        return Rationale(text="\n".join(lines), citations=tuple(citations))

    def _passages(self, analysis: Analysis, finding: Finding) -> list[Passage]:
        definition = analysis.definition(finding)
        # No number is in the query: the encoder cannot compare them, and queries can be cached.
        query = definition.meaning
        if definition.choices and finding.value is not None:
            query += f": {wording.value_text(finding.value, definition)}"
        nearest = self._retriever.nearest(query, topics(finding, definition))
        stage = analysis.finding("stage")
        return [passage for passage in nearest if passage.fits(stage)][:PASSAGES_PER_FINDING]


def _cite(passage: Passage) -> str:
    return f"{passage.text.removesuffix('.')} [{passage.citation.id}]."
