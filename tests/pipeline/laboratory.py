"""The stages and a desk, with a machine that grades and destinations that remember."""

from dataclasses import dataclass, field
from datetime import timedelta

from embryonode.delivery.outcomes import TransientError
from embryonode.domain.attachments import Attachment, Rendered
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Analysis, PluginRun, Rationale
from embryonode.domain.review import Changes, Reviewer
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.desk import Desk
from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.pipeline.reporting.supplementing import Supplementing
from embryonode.sdk import STANDARD_FINDINGS, Finding, FindingDefinition
from embryonode.sdk.findings import EvidenceMap
from tests.pipeline.images import LONG_AGO, image
from tests.pipeline.stages import Stages

ADA = Reviewer(account="ada", name="Ada Example", organisation="Example Clinic")
BEN = Reviewer(account="ben", name="Ben Example")
SCORE = FindingDefinition(code="acme-score", meaning="Acme score", dicom_code="ACME", unit="1")
DEFINITIONS = {each.code: each for each in (*STANDARD_FINDINGS, SCORE)}
TIMES = {"t2": 26.0, "t3": 36.0, "t4": 38.0, "t8": 57.0, "tSB": 98.0, "tB": 106.0}
STAGES = {"t2": "2-cell", "t3": "3-cell", "t4": "4-cell", "t8": "8+-cell"}
STAGES |= {"tSB": "early-blastocyst", "tB": "blastocyst"}
MAP = EvidenceMap(left=0, top=0, side=8, cells=((1, 2), (3, 4)))


@dataclass
class Grader:
    """Every embryo keeps to `TIMES`, and becomes a 4B blastocyst whose TE is withheld."""

    version: str = "1"
    icm: str = "B"

    def analyse(self, record, only=None):
        hours = [stack.hours_post_insemination for stack in record.stacks]
        passed = {code: at for code, at in TIMES.items() if at <= hours[-1]}
        found = {"stage": STAGES[list(passed)[-1]] if passed else "1-cell", **passed}
        found |= {"cc2": 10.0, "s2": 2.0} if "t4" in passed else {}
        if "tB" in passed:
            found |= {"gardner-expansion": 4, "gardner-icm": self.icm, "gardner-te": None}
            found |= {"quality": "good"}
        else:
            found |= {"blastocyst-probability": 0.7}
        findings = []
        for code, value in (found | {"acme-score": 5.5}).items():
            index = next(n for n, at in enumerate(hours) if at >= passed.get(code, hours[-1]))
            said = {"value": value, "confidence": 0.9, "evidence_map": MAP, "note": "By a model."}
            findings.append(
                Finding(
                    code=code,
                    unit=DEFINITIONS[code].unit,
                    at_hours=hours[index],
                    evidence=(index,),
                    plugin="grader",
                    **(said if value else {"withheld": "It is out of focus."}),
                )
            )
        return Analysis(
            findings=tuple(findings),
            definitions=tuple(DEFINITIONS[each.code] for each in findings),
            plugins=(PluginRun(name="grader", version=self.version),),
        )


class Lister:
    def compose(self, analysis, specimen):
        return Rationale(text=" ".join(f"{each.code}={each.value}" for each in analysis.findings))


@dataclass
class Recipient:
    fault: str | None = None
    """With "lost", a thing arrives and the answer does not."""
    log: list = field(default_factory=list)
    """Documents, attachments and withdrawals, as they came."""

    def deliver(self, document):
        self._take(document)

    def attach(self, document, rendered):
        self._take(*(each.attachment for each in rendered))

    def withdraw(self, withdrawal):
        self._take(withdrawal)

    def _take(self, *things):
        if self.fault != "down":
            self.log += things
        if self.fault:
            raise TransientError("No answer.")

    def got(self, kind):
        return [each for each in self.log if isinstance(each, kind)]


def _draw(drawing):
    uid = derived_uid(drawing.document.uid, "picture")
    stacks = tuple(getattr(drawing.document, "key_stacks", {}).values())
    picture = Attachment(uid=uid, name="a", title="A", media_type="image/png", stacks=stacks)
    return [Rendered(attachment=picture, content=b"")]


class Laboratory(Stages):
    def __init__(self, folder, store, clock, composer=None, **settings):
        composer = composer or Lister()
        signed = {"url": "http://127.0.0.1", "release": "signed", "patient_id_system": "urn:x"}
        destinations = [
            {"name": "export", "kind": "folder", "path": folder / "out", "max_attempts": 1000},
            {"name": "ehr", "kind": "fhir", "max_attempts": 1000, **signed},
        ]
        settings = {"destinations": destinations, "cohort": {"quiet_seconds": 0}} | settings
        super().__init__(folder, store, composer, clock, **settings)
        self.grader, self.pacs, self.ehr = Grader(), Recipient(), Recipient()
        self.assessing = Assessing(self.config, store, self.grader, composer, clock)
        self.supplementing = Supplementing(store, _draw, None, lambda: None, clock)
        recipients = {"export": self.pacs, "ehr": self.ehr}
        self.delivering = Delivering(self.config, store, clock, recipients)
        self.desk = Desk(self.config, store, clock, composer)

    def photograph(self, name, *hours, **attributes):
        self.receive(*(image(name, each, **attributes) for each in hours))

    def record(self, name, *hours):
        """As an incubator would, at the very hour."""
        for each in hours:
            self.clock.now = LONG_AGO + timedelta(hours=each)
            self.photograph(name, each)

    def assess(self):
        for embryo in self.store.embryos.due(self.clock()):
            self.assessing.assess(embryo)

    def draw(self):
        for each in self.supplementing.due_pictures(self.clock()):
            self.supplementing.make(each)

    def deliver(self):
        while due := self.store.deliveries.due(self.clock()):
            for delivery, _ in due:
                self.delivering.attempt(delivery)

    def run(self):
        for step in (self.assess, self.summarise, self.draw, self.deliver):
            step()

    def sign(self, embryo_id=1, by=ADA, token=None, **changes):
        token = token or self.desk.case(embryo_id).token
        return self.desk.sign(embryo_id, by, token, Changes(**changes))


class StillClock:
    def __init__(self):
        self.now = LONG_AGO + timedelta(days=30)

    def __call__(self):
        return self.now


def values(analysis):
    return {each.code: each.value for each in analysis.findings}
