"""Whatever comes when, the destinations end up with the truth and a signature stands."""

from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Summary, is_signed
from embryonode.domain.embryo import Patient
from embryonode.domain.results import Report
from embryonode.domain.review import BY_A_PERSON, ReviewError
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.versions import study_of, subject_of
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.pipeline.images import LONG_AGO, image
from tests.pipeline.laboratory import ADA, BEN, Laboratory, StillClock, values

ALMA, BERTA = Patient(id="MRN-4711", name="Testerson^Alma"), Patient(id="MRN-2")
ALMAS_STUDY = image().StudyInstanceUID
PICK = st.integers(0, 5)
ENTRIES = st.sampled_from(
    [{}, {"t2": 25}, {"t2": 27.5}, {"t4": 20}, {"gardner-te": "A"}, {"stage": "8+-cell"}]
)


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        folder = Path(self.stack.enter_context(TemporaryDirectory()))
        self.lab = Laboratory(
            folder, self.stack.enter_context(own(Place(folder / "var"))), StillClock()
        )
        self.desk, self.ids = self.lab.desk, [1, 2]
        self.screens, self.corrections, self.signed, self.images = [], [], {}, set()

    @initialize()
    def begin(self):
        self.photograph(0, 44, at_once=False)
        self.photograph(1, 116, at_once=True)
        self.sign(0, {"t2": 25}, ADA)

    def embryo(self, pick):
        return self.ids[pick % len(self.ids)]

    @rule(which=st.integers(0, 1), hour=st.sampled_from([30, 68, 92, 120]), at_once=st.booleans())
    def photograph(self, which, hour, at_once):
        self.images.add((which, hour))
        self.lab.photograph(f"E{which}", hour + which / 2)
        if at_once:
            self.lab.run()

    @rule(step=st.sampled_from(["assess", "summarise", "draw", "deliver", "run", "run"]))
    def work(self, step):
        self.lab.clock.now += timedelta(minutes=20)
        getattr(self.lab, step)()

    @rule(fault=st.sampled_from([None, "down", "lost"]), icm=st.sampled_from("BC"))
    def change_the_network_and_the_model(self, fault, icm):
        self.lab.pacs.fault = self.lab.ehr.fault = fault
        self.lab.grader.icm = icm

    @rule(pick=PICK)
    def look(self, pick):
        case = self.desk.case(self.embryo(pick))
        self.screens.append((case, case.record))

    @rule(pick=PICK, entries=ENTRIES, by=st.sampled_from([ADA, BEN]))
    def sign(self, pick, entries, by):
        self.look(pick)
        self.sign_an_old_screen(-1, entries, by)

    @precondition(lambda self: self.screens)
    @rule(pick=PICK, entries=ENTRIES, by=st.sampled_from([ADA, BEN]))
    def sign_an_old_screen(self, pick, entries, by):
        case, record = self.screens[pick % len(self.screens)]
        try:
            report = self.lab.sign(case.id, by, case.token, values=entries, comment="Seen.")
        except ReviewError:
            assert self.desk.draft(case.id, by.account).changes.comment == "Seen."
            return
        self.signed[case.id, report.assessment] = report
        assert report.newest_stack == record.stacks[-1]
        assert entries.items() <= values(report.analysis).items()
        for each in report.analysis.findings:
            if each.plugin == BY_A_PERSON:
                assert (each.confidence, each.evidence_map) == (None, None)
            elif each.value is not None:
                assert each.value == values(case.analysis)[each.code]

    @rule(pick=PICK, kind=st.integers(0, 5))
    def correct(self, pick, kind):
        name, earlier = f"N{len(self.corrections)}", LONG_AGO - timedelta(hours=1 + pick)
        act, arguments = [
            (self.desk.split, {"identifier": name, "from_frame": 1}),
            (self.desk.merge, {"into": self.embryo(pick + 1)}),
            (self.desk.reassign, {"patient": BERTA, "cycle": "1"}),
            (self.desk.reassign, {"patient": ALMA, "cycle": "2"}),
            (self.desk.correct_insemination, {"inseminated_at": earlier}),
            (self.desk.retract, {}),
        ][kind]
        with suppress(ReviewError):
            self.corrections.append(self.corrected(act(self.embryo(pick), BEN, "?", **arguments)))

    @precondition(lambda self: self.corrections)
    @rule(pick=PICK)
    def undo(self, pick):
        correction = self.corrections[-1 - pick % len(self.corrections)]
        with suppress(ReviewError):
            self.corrected(self.desk.undo(correction.id, BEN, "?"))
            self.corrections.remove(correction)

    def corrected(self, correction):
        self.ids = sorted({*self.ids, *correction.embryo_ids})
        self.signed = {k: v for k, v in self.signed.items() if k[0] not in correction.embryo_ids}
        return correction

    @invariant()
    def the_labels_are_the_signatures_that_stand(self):
        labels = {(e.embryo_id, e.report.assessment): e.report.uid for e in self.desk.labels()}
        assert labels == {key: report.uid for key, report in self.signed.items()}

    def teardown(self):
        with self.stack:
            self.settle()
            for recipient in (self.lab.pacs, self.lab.ehr):
                self.check_the_order(recipient.log)
            assert all(map(is_signed, self.lab.ehr.got(Report | Summary)))
            self.check_the_charts()
            for correction in reversed(self.corrections):
                self.desk.undo(correction.id, BEN, "?")
            for which in (0, 1):
                names = [each.instance.specimen.identifier for each in self.desk.objects(which + 1)]
                assert names == [f"E{n}" for n, _ in self.images if n == which]

    def settle(self):
        self.lab.pacs.fault = self.lab.ehr.fault = None
        self.lab.clock.now += timedelta(hours=1)
        self.lab.run()

    @invariant()
    def no_image_is_lost_and_signed_values_hold(self):
        assert sum(len(self.desk.objects(each)) for each in self.ids) == len(self.images)
        for (embryo_id, assessment), report in self.signed.items():
            signed = values(report.analysis)
            assert values(self.desk.case(embryo_id, assessment=assessment).analysis) == signed
            if (embryo_id, assessment + 1) not in self.signed and "t2" in signed:
                assert values(self.desk.case(embryo_id).analysis)["t2"] == signed["t2"]

    def check_the_order(self, log):
        signed, dead = set(), set()
        for thing in log:
            if isinstance(thing, Withdrawal):
                dead |= {address(each) for each in thing.documents}
                dead |= uids_in(thing)
            elif isinstance(thing, Attachment):
                assert thing.uid not in dead
            else:
                assert not {thing.uid, address(thing)} & dead
                assert (study_of(thing).uid == ALMAS_STUDY) == (thing.patient.id == ALMA.id)
                if isinstance(thing, Report):
                    assert thing.review or address(thing) not in signed
                    signed |= {address(thing)} if thing.review else set()

    def check_the_charts(self):
        versions = [each for embryo_id in self.ids for each in self.desk.versions(embryo_id)]
        wrong = {each.uid for each in versions if each.withdrawn_at}
        for recipient in (self.lab.pacs, self.lab.ehr):
            gone = {uid for each in recipient.got(Withdrawal) for uid in uids_in(each)}
            kept = [each for each in recipient.got(Report | Summary) if each.uid not in gone]
            assert not wrong & {each.uid for each in kept}
            assert {each.uid for each in self.signed.values()} <= {each.uid for each in kept}
            for summary in (each for each in kept if isinstance(each, Summary)):
                assert not wrong & {place.report.uid for place in summary.ranking.reported}
        for case in map(self.desk.case, self.ids):
            assert case.state in ("reported", "retracted", "merged", "held")
            if case.state == "reported":
                assert case.report.uid in {each.uid for each in self.lab.pacs.got(Report)}


def address(document):
    return subject_of(document).uid, document.assessment


def uids_in(withdrawal):
    return {each.uid for item in withdrawal.items for each in (item.document, *item.attachments)}


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(
    max_examples=12,
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
