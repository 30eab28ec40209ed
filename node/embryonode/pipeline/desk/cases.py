"""What a person is shown of an embryo, and the token that names it."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Self

from embryonode.domain.blinding import without_grades
from embryonode.domain.case import Case, Label, SignedEarlier
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.following import with_signed_times
from embryonode.domain.history import renumbered, until
from embryonode.domain.results import Report
from embryonode.domain.review import ChangedError, Draft, NoSuchEmbryoError, ReviewError
from embryonode.pipeline.desk.records import Records
from embryonode.pipeline.reporting.membership import in_brief, is_of_the_same_check
from embryonode.sdk import STANDARD_FINDINGS
from embryonode.store.assessed import dossiers, histories
from embryonode.store.assessed.dossiers import LARGEST_NUMBER, Dossier
from embryonode.store.folder import Store
from embryonode.store.reviewed import drafts
from embryonode.store.tables import EmbryoState

CORRECTED = "Someone has corrected which images it has, or what they say."
EXPIRED = (
    "Its images have been removed at the end of their retention, except any that a signed report "
    "cites. Send them again to bring them back."
)
_OBSTACLES = {
    EmbryoState.HELD: "Its images are held until it is clear which embryo they show.",
    EmbryoState.DISCARDED: "Its images have been discarded.",
    EmbryoState.RETRACTED: "It has been retracted.",
    EmbryoState.MERGED: "Its images are another embryo's now.",
}


@dataclass(frozen=True)
class Token:
    embryo_id: int
    corrected: int
    last_object: int
    assessment: int
    signatures: int
    """The newest signed version, of any assessment."""
    blinded: int
    digest: str

    def __str__(self) -> str:
        return ".".join(map(str, astuple(self)))

    @classmethod
    def read(cls, text: str, embryo_id: int) -> Self:
        *numbers, digest = text[:200].split(".")
        if len(numbers) == 6 and all(each.isdecimal() and len(each) < 19 for each in numbers):
            embryo, corrected, last_object, assessment, signatures, blinded = map(int, numbers)
            if embryo == embryo_id and digest.isalnum():
                return cls(embryo, corrected, last_object, assessment, signatures, blinded, digest)
        raise ReviewError("The token is not one of this embryo's. Load the embryo again.")


def token_of(dossier: Dossier, assessment: int) -> Token:
    signatures = dossier.history.signatures if dossier.history.signed else ()
    return Token(
        dossier.id,
        dossier.corrected,
        dossier.last_object,
        assessment,
        signatures[-1].version if signatures else 0,
        blinded=0,
        digest=dossier.analysed.digest if dossier.analysed else "none",
    )


@dataclass(frozen=True)
class Cases:
    store: Store
    records: Records

    def dossier(self, embryo_id: int) -> Dossier:
        with self.store.index.reading() as connection:
            return dossiers.load(connection, self.store.files, embryo_id)

    def draft(self, embryo_id: int, account: str) -> Draft | None:
        with self.store.index.reading() as connection:
            return drafts.get(connection, embryo_id, account)

    def case(self, dossier: Dossier, assessment: int | None = None) -> Case:
        history, analysed = dossier.history, dossier.analysed
        key = dossier.id, dossier.corrected, dossier.last_object
        signed = self._signed(dossier, assessment)
        number = signed.assessment if signed else history.open_assessment
        report = signed or history.latest
        report = report if report and report.assessment == number else None
        analysis = analysed.analysis if analysed else None
        if signed and signed.review and signed.review.last_object == dossier.last_object:
            analysis = signed.analysis
        elif analysis and history.signed and (record := self.records.lazy(*key)):
            if signed:
                analysis = renumbered(signed, record)
            else:
                analysis = with_signed_times(analysis, history.signed, record)
        elif history.signed:
            analysis = None
        source = analysed.basis if analysed else self.records.lazy(*key)
        definitions = (
            *STANDARD_FINDINGS,
            *(analysed.analysis.definitions if analysed else ()),
            *(signed.analysis.definitions if signed else ()),
        )
        waits = None if analysis else "It has not been analysed yet."
        return Case(
            id=dossier.id,
            identifier=dossier.identifier,
            state=dossier.state,
            reason=dossier.reason,
            cohort_id=dossier.cohort_id,
            specimen=history.with_facts(source.specimen) if source else None,
            assessment=number,
            analysis=analysis,
            rationale=report.rationale if report else None,
            report=report,
            token=str(token_of(dossier, number)),
            unanalysed=dossier.unanalysed,
            obstacle=_OBSTACLES.get(dossier.state) or waits,
            definitions=tuple({each.code: each for each in definitions}.values()),
            corrections=tuple(e for e in dossier.corrections if dossier.id in e.embryo_ids),
            load_record=partial(self.records.get, *key),
            signed_earlier=None if signed else _signed_earlier(dossier),
            expired=EXPIRED if dossier.expired else None,
        )

    def is_blind(self, dossier: Dossier, account: str, assessment: int | None = None) -> bool:
        signed = self._signed(dossier, assessment)
        if signed and signed.review and signed.review.reviewer.account == account:
            return False
        number = signed.assessment if signed else dossier.history.open_assessment
        draft = self.draft(dossier.id, account)
        return not (draft and draft.has_graded and draft.assessment >= number)

    def labels(self) -> Iterator[Label]:
        with self.store.index.reading() as connection:
            found = histories.all_signed(connection)
        for embryo_id, report_id, corrected in found:
            with self.store.index.reading() as connection:
                report = histories.report(connection, self.store.files, report_id)
            if report.review:
                load = partial(self._signed_record, embryo_id, corrected, report)
                yield Label(embryo_id, report, report.review, load)

    def _signed_record(self, embryo_id: int, corrected: int, report: Report) -> EmbryoRecord:
        last_object = report.review.last_object if report.review else 0
        if record := self.records.get(embryo_id, corrected, last_object):
            return until(record, report)
        raise ChangedError(CORRECTED)

    def _signed(self, dossier: Dossier, assessment: int | None) -> Report | None:
        """The signature of that assessment, or of the current one. None if it is open."""
        history, analysed = dossier.history, dossier.analysed
        current = None
        if analysed:
            current = history.covering(analysed.analysis, analysed.basis.newest_stack)
        if assessment in (None, current.assessment if current else history.open_assessment):
            return current
        if assessment and 0 < assessment < min(history.open_assessment, LARGEST_NUMBER):
            with self.store.index.reading() as connection:
                if signed := histories.signed(connection, self.store.files, dossier.id, assessment):
                    return signed
        raise NoSuchEmbryoError(f"The embryo has no assessment {assessment} that stands.")


def _signed_earlier(dossier: Dossier) -> SignedEarlier | None:
    signed, now = dossier.history.signed, dossier.analysed
    if not (signed and now):
        return None
    holds = is_of_the_same_check(signed, now.analysis, now.basis.newest_stack)
    return SignedEarlier(signed, in_brief(signed), holds)


def blinded(case: Case) -> Case:
    return replace(
        case,
        analysis=case.analysis and without_grades(case.analysis),
        rationale=None,
        report=None,
        signed_earlier=None,
        token=str(replace(Token.read(case.token, case.id), blinded=1)),
        blinded=True,
    )
