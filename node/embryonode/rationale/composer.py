"""States each finding, followed by the passages that bear on it. Nothing is generated."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from embryonode.domain import wording
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.rationale.corpus import Passage, load_passages, topics
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.rationale.retrieval import Retriever
from embryonode.rationale.statements import Statement, Writer
from embryonode.sdk import Finding

PASSAGES_PER_FINDING = 2
_METHODS = {"icsi": "Insemination was by ICSI.", "ivf": "Insemination was by conventional IVF."}


class Composer:
    def __init__(
        self,
        models_dir: Path,
        *,
        guidelines_dir: Path | None = None,
        writer: Writer | None = None,
        passages: Sequence[Passage] = (),
    ) -> None:
        self._retriever = Retriever((*load_passages(), *passages), SentenceEncoder(models_dir))
        self._writer = writer

    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale:
        statements = self.statements(analysis, specimen)
        cited = dict.fromkeys(p.citation for each in statements for p in each.passages)
        if self._writer is None:
            return Rationale(text="\n".join(s.text for s in statements), citations=tuple(cited))
        prose = self._writer.write(statements, analysis)
        text = "\n".join(prose.sentences)
        return Rationale(text=text, citations=tuple(cited), written_by=prose.written_by)

    def statements(self, analysis: Analysis, specimen: Specimen) -> list[Statement]:
        lines = [Statement(wording.SIMULATED)] if specimen.simulated else []
        if specimen.method:
            lines.append(Statement(_METHODS[specimen.method]))
        cited: list[Passage] = []
        withheld = defaultdict(list)
        for finding in analysis.findings:
            if finding.withheld:
                withheld[finding.withheld].append(finding.code)
                continue
            passages = [each for each in self._passages(analysis, finding) if each not in cited]
            cited += passages
            statement = wording.statement(finding, analysis.definition(finding))
            text = " ".join([statement, *map(_cite, passages)])
            lines.append(Statement(text, (finding,), tuple(passages)))
        for reason, codes in withheld.items():
            lines.append(Statement(wording.sentence(f"Withheld ({', '.join(codes)}): {reason}")))
        limits = (limit for run in analysis.plugins for limit in run.limits)
        lines += [Statement(wording.sentence(limit)) for limit in limits]
        return lines if analysis.findings else [*lines, Statement("Nothing was measured.")]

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
