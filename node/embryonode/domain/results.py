"""What the node concludes about an embryo, and the immutable versions that it issues."""

from pydantic import AwareDatetime

from embryonode.domain.embryo import FocalStack, Patient, Specimen
from embryonode.domain.review import Review
from embryonode.sdk import Finding, FindingDefinition, Frozen


class ModelIdentity(Frozen):
    name: str
    version: str
    sha256: str


class PluginRun(Frozen):
    """One analyser's part in an analysis, or a plugin that could not take part."""

    name: str
    version: str
    models: tuple[ModelIdentity, ...] = ()
    limits: tuple[str, ...] = ()
    """What its models cannot do, to be said once in the report."""
    failure: str | None = None
    can_be_explained: bool = False
    needs: tuple[str, ...] | None = None
    """The codes of the findings that it read. None where that was not recorded."""


class SkippedImage(Frozen):
    name: str
    reason: str


class Analysis(Frozen):
    findings: tuple[Finding, ...]
    """At most one for each code. `evidence` indexes the record's stacks."""
    definitions: tuple[FindingDefinition, ...]
    """Those of the findings, so that a stored report is whole after its plugin is removed."""
    plugins: tuple[PluginRun, ...]
    skipped: tuple[SkippedImage, ...] = ()

    def definition(self, finding: Finding) -> FindingDefinition:
        return next(each for each in self.definitions if each.code == finding.code)

    def finding(self, code: str) -> Finding | None:
        return next((each for each in self.findings if each.code == code), None)

    @property
    def shows_no_embryo(self) -> bool:
        """Staging looked and found none. Such a result is kept, and sent nowhere."""
        stage = self.finding("stage")
        return stage is not None and stage.value in (None, "empty")


class Citation(Frozen):
    id: str
    source: str


class Rationale(Frozen):
    text: str
    citations: tuple[Citation, ...] = ()
    written_by: str = "Composed from the findings by fixed rules."
    """A sentence that every rendering repeats."""


class Predecessor(Frozen):
    """The last version that was released to the destinations."""

    uid: str
    study_uid: str
    version: int
    codes: tuple[str, ...] = ()


class Report(Frozen):
    """One version of an embryo's result. Every rendering of it is a pure function of it."""

    uid: str
    """Minted once, and the SOP Instance UID of its Structured Report."""
    version: int
    issued_at: AwareDatetime
    specimen: Specimen
    analysis: Analysis
    rationale: Rationale
    key_stacks: dict[int, FocalStack]
    """The stacks that findings cite as evidence, by index."""
    newest_stack: FocalStack
    """Its study is where the report is filed."""
    predecessor: Predecessor | None = None
    node_version: str = "unknown"
    assessment: int = 1
    """Versions of one assessment replace each other in the chart.

    The next is opened by images later than those signed for, or by a withdrawal.
    """
    review: Review | None = None
    """None for the machine's own version."""

    @property
    def patient(self) -> Patient | None:
        return self.specimen.patient

    @property
    def simulated(self) -> bool:
        return self.specimen.simulated
