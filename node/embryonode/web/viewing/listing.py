"""Keeps the worklist's rows in step with the embryos."""

import threading

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.domain.embryo import Specimen
from embryonode.pipeline.desk import Desk
from embryonode.store.reviewed.worklist import Listed, Stamp, Worklist
from embryonode.store.tables import EmbryoState
from embryonode.store.tables.worklist import Standing
from embryonode.web.viewing.findings import SIZE_CODES

_BATCH = 100


def standing_of(case: Case) -> Standing:
    if case.state not in (EmbryoState.WAITING, EmbryoState.LIVE, EmbryoState.REPORTED):
        return Standing(case.state)
    if case.analysis is None:
        return Standing.WAITING
    if case.review:
        return Standing.SIGNED
    return Standing.NO_EMBRYO if case.analysis.shows_no_embryo else Standing.UNSIGNED


class Listing:
    def __init__(self, worklist: Worklist, desk: Desk) -> None:
        self._worklist, self._desk = worklist, desk
        self._one_at_a_time = threading.Lock()

    def catch_up(self) -> None:
        with self._one_at_a_time:
            stale = self._worklist.stale()
            for start in range(0, len(stale), _BATCH):
                self._worklist.put([self._row(stamp) for stamp in stale[start : start + _BATCH]])

    def _row(self, stamp: Stamp) -> tuple[Stamp, Listed, str]:
        case = self._desk.ranked(stamp.embryo_id)
        standing, specimens = standing_of(case), self._stated(case)
        patients = list(
            {each.patient.id: each.patient for each in specimens if each.patient}.values()
        )
        findings = case.analysis.findings if case.analysis and standing == Standing.UNSIGNED else ()
        judged = (each for each in findings if each.code not in SIZE_CODES)
        listed = Listed(
            embryo_id=case.id,
            cohort_id=case.cohort_id,
            standing=standing,
            uncertain=any(each.alternatives or each.withheld for each in judged),
            simulated=any(each.simulated for each in specimens),
            identifier=case.identifier,
            patient_name=" or ".join(name for p in patients for name in wording.spellings(p)[:1]),
            patient_id=" or ".join(each.id for each in patients),
        )
        cohort = self._worklist.cohort(case.cohort_id) if case.cohort_id else None
        texts = [case.identifier, cohort[0] if cohort else ""]
        for each in specimens:
            texts += [each.cycle, *((each.patient.name, each.patient.id) if each.patient else ())]
        return stamp, listed, " ".join(texts)

    def _stated(self, case: Case) -> list[Specimen]:
        """Where its images disagree, it is found under every name that they give."""
        if case.specimen:
            return [case.specimen]
        return list(dict.fromkeys(each.instance.specimen for each in self._desk.objects(case.id)))
