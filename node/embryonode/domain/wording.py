"""The one phrasing of a result for people, shared by tables, rationale, DICOM and FHIR."""

import re
from collections.abc import Sequence

from embryonode.domain.cohort import Document, Ranking
from embryonode.domain.embryo import Patient, Specimen
from embryonode.domain.results import Analysis, ModelIdentity, PluginRun, Rationale
from embryonode.sdk import Explanation, Facts, Finding, FindingDefinition
from embryonode.sdk.findings import Value

NOT_REVIEWED = "Machine result for research use, not reviewed by an embryologist."
SIMULATED = "Simulated images: this is not a real embryo."
SKIPPED_IMAGES_NAMED = 5

_UNIT_SYMBOLS = {"1": "", "um": "µm", "um2": "µm²"}


def number(value: float) -> str:
    """Three significant digits below 10, one decimal place below 1,000, and none above."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) < 10 else f"{value:.1f}".removesuffix(".0")


def value_text(value: Value, definition: FindingDefinition) -> str:
    """Such as "4 cells" or "25.8 h"."""
    if definition.unit is None:
        return definition.choice(value).meaning
    return f"{number(float(value))} {_UNIT_SYMBOLS.get(definition.unit, definition.unit)}".rstrip()


def confidence_text(confidence: float) -> str:
    """A percentage that is never rounded up to certainty."""
    return "over 99%" if confidence > 0.99 else f"{confidence:.0%}"


def interval_text(interval: tuple[float, float], definition: FindingDefinition) -> str:
    return f"{number(interval[0])} to {value_text(interval[1], definition)}"


def alternatives_text(finding: Finding, definition: FindingDefinition) -> str:
    return " or ".join(value_text(value, definition) for value in finding.alternatives)


def result_text(finding: Finding, definition: FindingDefinition) -> str:
    """The value with all that qualifies it, or why there is none."""
    if finding.value is None:
        return printable(f"withheld: {finding.withheld}")
    text = value_text(finding.value, definition)
    if finding.at_hours is not None and definition.unit != "h":
        text += f" at {number(finding.at_hours)} h"
    details = []
    if finding.interval:
        details.append(interval_text(finding.interval, definition))
    if finding.confidence is not None:
        details.append(f"confidence {confidence_text(finding.confidence)}")
    if details:
        text += f" ({', '.join(details)})"
    if others := alternatives_text(finding, definition):
        text += f"; uncertain, could also be {others}"
    return text


def statement(finding: Finding, definition: FindingDefinition) -> str:
    result = sentence(f"{definition.meaning}: {result_text(finding, definition)}")
    return f"{result} {sentence(finding.note)}" if finding.note else result


def printable(text: str) -> str:
    """One line without control characters, which DICOM and FHIR forbid and terminals obey."""
    line = " ".join(text.split())
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in line)


def listed(words: Sequence[str], conjunction: str) -> str:
    """Such as "A, B or C"."""
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def sentence(text: str) -> str:
    text = printable(text)
    return text if text.endswith((".", "!", "?")) else f"{text}."


def notices(subject: Specimen | Ranking | Document) -> list[str]:
    """What a reader must know before any finding."""
    return [NOT_REVIEWED, SIMULATED] if subject.simulated else [NOT_REVIEWED]


def facts_text(facts: Facts) -> str:
    """Empty where the laboratory has entered nothing."""
    fragmentation = facts.fragmentation_percent
    sizes = {True: "stage-specific cell size", False: "cell size not stage-specific"}
    nuclei = {True: "multinucleation", False: "no multinucleation"}
    parts = (
        facts.pronuclei is not None and f"{facts.pronuclei}PN",
        facts.genetic_test and f"genetic test {facts.genetic_test.replace('-', ' ')}",
        "in culture" if facts.fate == "culture" else facts.fate,
        fragmentation is not None and f"fragmentation {number(fragmentation)}%",
        facts.stage_specific_cell_size is not None and sizes[facts.stage_specific_cell_size],
        facts.multinucleation is not None and nuclei[facts.multinucleation],
    )
    entered = ", ".join(part for part in parts if part)
    return entered and f"Entered by the laboratory: {entered}."


def natural_order(text: str) -> list[str | int]:
    """RUN2 before RUN10."""
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def problems(analysis: Analysis) -> list[str]:
    """What the analysis had to do without."""
    lines = [failure_text(run) for run in analysis.plugins if run.failure]
    named = analysis.skipped[:SKIPPED_IMAGES_NAMED]
    lines += [sentence(f"Skipped image {image.name}: {image.reason}") for image in named]
    if len(analysis.skipped) > len(named):
        lines.append(f"{len(analysis.skipped)} images were skipped in all.")
    return lines


def failure_text(run: PluginRun) -> str:
    return sentence(f"Plugin {run.name} failed: {run.failure}")


def model_text(model: ModelIdentity) -> str:
    return printable(f"Model {model.name}, version {model.version}, SHA-256 {model.sha256}")


def plugin_text(run: PluginRun) -> str:
    parts = [f"Plugin {run.name}, version {run.version}", *map(model_text, run.models)]
    return " ".join(map(sentence, parts))


def version_text(document: Document) -> str:
    issued = f"{document.issued_at:%Y-%m-%d %H:%M}"
    what = f"Version {document.version}, issued" if document.version else "Exported"
    return f"{what} {issued} by embryonode {document.node_version}"


def spellings(patient: Patient) -> list[str]:
    """Such as "Müller, Zoë". A DICOM name has up to three: alphabetic, ideographic, phonetic."""
    names = []
    for spelling in patient.name.split("="):
        family, *rest = spelling.split("^")
        names.append(", ".join(filter(None, (family, " ".join(filter(None, rest))))))
    return list(filter(None, names))


def fidelity_text(explanation: Explanation) -> str:
    if explanation.fidelity is None:
        return sentence(f"{explanation.method}. Its fidelity to the model was not measured")
    return sentence(
        f"{explanation.method}. Fidelity to the model: R² {explanation.fidelity:.2f} on "
        "perturbations that it was not fitted to"
    )


def rationale_and_notes(analysis: Analysis, rationale: Rationale) -> tuple[list[str], list[str]]:
    """The rationale's paragraphs, and the findings' notes that it lacks, with each note once."""
    text, missing = rationale.text, []
    for note, code in {sentence(f.note): f.code for f in analysis.findings if f.note}.items():
        before, found, after = text.partition(note)
        text = before + found + after.replace(f" {note}", "")
        missing += [] if found else [f"On {code}: {note}"]
    return text.splitlines(), missing


def references(rationale: Rationale) -> list[str]:
    return [f"[{citation.id}] {citation.source}" for citation in rationale.citations]
