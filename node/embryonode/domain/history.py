"""What has been issued and signed for an embryo, and what that leaves to the machine."""

from dataclasses import dataclass, replace

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Recording, Specimen
from embryonode.domain.results import Analysis, Report
from embryonode.sdk import Facts, Finding


@dataclass(frozen=True)
class History:
    next_version: int = 1
    open_assessment: int = 1
    """The first that is neither signed nor withdrawn."""
    latest: Report | None = None
    """The newest version that stands of the newest assessment."""
    signed: Report | None = None
    """Likewise, of those that are signed."""
    signatures: tuple[Report, ...] = ()
    """Where entered facts are found, oldest first. A withdrawal does not undo a genetic test."""

    def after(self, report: Report) -> "History":
        """With that version as `latest` and `signed`, where it takes their place."""

        def newer(old: Report | None) -> Report:
            return old if old and old.assessment > report.assessment else report

        signed = newer(self.signed) if report.review else self.signed
        return replace(self, latest=newer(self.latest), signed=signed)

    def covering(self, analysis: Analysis, newest: FocalStack) -> Report | None:
        """The signed version, unless the embryo has been seen in a later image."""
        if self.signed is None or is_same_time(newest, self.signed.newest_stack):
            return self.signed
        # An incubator goes on photographing the well after the embryo has been taken out.
        stage, emptied = analysis.finding("stage"), analysis.finding("well-emptied")
        signed_at = self.signed.newest_stack.hours_post_insemination
        if stage is None or stage.at_hours is None or signed_at is None:
            return None
        is_gone = emptied and not emptied.withheld and stage.at_hours <= signed_at
        return self.signed if is_gone else None

    def with_facts(self, specimen: Specimen) -> Specimen:
        """A signed fact holds until the laboratory's systems send another than they had then."""
        received = specimen.facts.model_dump()
        facts = dict(received)
        whose = specimen.patient and specimen.patient.key
        theirs = [each for each in self.signatures if not each.patient or each.patient.key == whose]
        for report in {each.specimen.uid: each for each in theirs}.values():
            then = report.review.received_facts.model_dump() if report.review else {}
            for name, signed in report.specimen.facts.model_dump().items():
                says_more = signed is not None or received[name] is not None
                if says_more and received[name] in (then.get(name), None):
                    facts[name] = signed
        return specimen.model_copy(update={"facts": Facts(**facts)})


def position(record: EmbryoRecord, stack: FocalStack) -> int:
    """Where a stack is now. Late images may have come before it, or joined it."""
    wanted = _identity(stack.central_plane)
    return next(
        index
        for index in reversed(range(len(record.stacks)))
        if wanted in map(_identity, record.stacks[index].planes)
    )


def until(record: EmbryoRecord, report: Report) -> EmbryoRecord:
    """Without what is later than the report."""
    stacks = record.stacks[: position(record, report.newest_stack) + 1]
    return EmbryoRecord(specimen=report.specimen, stacks=stacks)


def renumbered(report: Report, record: Recording) -> Analysis:
    """Its analysis, with evidence that indexes this record. What it does not cite is left out."""
    stacks, cited = record.stacks, report.key_stacks.items()
    if all(at < len(stacks) and is_same_time(stacks[at], each) for at, each in cited):
        return report.analysis
    where = {_identity(plane): at for at, stack in enumerate(stacks) for plane in stack.planes}
    numbers = {old: where[_identity(each.central_plane)] for old, each in cited}

    def moved(finding: Finding) -> Finding:
        evidence = tuple(numbers[at] for at in finding.evidence if at in numbers)
        return finding.model_copy(update={"evidence": evidence, "weights": ()})

    findings = tuple(map(moved, report.analysis.findings))
    return report.analysis.model_copy(update={"findings": findings})


def is_same_time(one: FocalStack, other: FocalStack) -> bool:
    return _identity(other.central_plane) in map(_identity, one.planes)


def _identity(image: Image) -> tuple[str, int | None]:
    return image.fingerprint, image.frame
