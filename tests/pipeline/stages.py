"""The pipeline's stages, to be run by hand so that each step can be looked at."""

from embryonode.config import Config
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.reporting import delivering
from embryonode.pipeline.reporting.summarising import Summarising
from embryonode.pipeline.reporting.supplementing import Supplementing, renderer
from embryonode.store.running.overview import overview
from tests.pipeline.images import encoded
from tests.pipeline.scripted import ScriptedRunner


class Stages:
    def __init__(self, folder, store, composer, clock, **settings):
        self.out = folder / "out"
        signed = {"url": "http://127.0.0.1", "release": "signed", "patient_id_system": "urn:x"}
        self.config = Config(
            data_dir=folder / "var",
            time_zone="Asia/Tokyo",
            dicom={"quiet_seconds": 0},
            destinations=[
                {"name": "export", "kind": "folder", "path": self.out, "max_attempts": 3},
                {"name": "ehr", "kind": "fhir", **signed},
            ],
        )
        self.config = Config(**dict(self.config) | settings)
        self.store, self.clock = store, clock
        self.receiving = Receiving(self.config, store, load_profiles(), clock)
        self.assessing = Assessing(self.config, store, ScriptedRunner(folder), composer, clock)
        self.summarising = Summarising(self.config, store, clock)
        runner = ScriptedRunner(folder)
        self.supplementing = Supplementing(store, renderer(), runner, lambda: None, clock)

    def receive(self, *datasets, calling="PACS", called="EMBRYONODE"):
        for dataset in datasets:
            self.receiving.receive(encoded(dataset), calling, called)

    def assess(self):
        for embryo in self.store.embryos.due(self.clock()):
            self.assessing.assess(embryo)
        return overview(self.config.place)

    def summarise(self):
        for cohort in self.summarising.due(self.clock()):
            self.summarising.summarise(cohort)

    def supplement(self):
        making = self.supplementing
        while due := [*making.due_pictures(self.clock()), *making.due_explanations(self.clock())]:
            making.make(due[0])

    def run(self):
        self.assess()
        self.summarise()
        attempts = delivering.Delivering(self.config, self.store, self.clock)
        for delivery, _ in self.store.deliveries.due(self.clock()):
            attempts.attempt(delivery)
        return overview(self.config.place)

    def sent(self):
        return sorted(self.out.rglob("*.dcm"))


def settle(stages):
    stages.run()
    stages.supplement()
    while stages.store.deliveries.due(stages.clock()):
        stages.run()
    return overview(stages.config.place)
