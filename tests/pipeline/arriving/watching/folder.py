"""A watched folder, whose clock moves on at each look."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from embryonode.config import Config
from embryonode.domain.instance import Instance
from embryonode.pipeline.arriving.watching.watcher import Watcher
from embryonode.store.received.watched import Watched
from embryonode.store.tables import objects
from tests.exports.folders import SLIDE, write

HEADER = "Slide,Well,Patient,Start hours,Interval minutes,PN\n"


class Folder:
    def __init__(self, path, store, **settings):
        self.path, self.store, self.now = path, store, datetime.now(UTC)
        watch = {"name": "incubator", "path": path, **settings}
        self.config = Config(data_dir=store.place.data_dir, time_zone="Europe/Paris", watch=[watch])
        path.mkdir(exist_ok=True)
        self.restart()

    def restart(self):
        self.watcher = Watcher(self.config, self.config.watch[0], self.store)

    def look(self, times=4, set_aside=None):
        for _ in range(times):
            self.now += timedelta(seconds=31)
            while self.watcher.step(self.now, set_aside or {}):
                pass

    def frames(self, runs, wells=(1, 2), folder="Jane Doe"):
        names = (f"{folder}/F0/{SLIDE}_WELL{well}_RUN{run}.jpg" for well in wells for run in runs)
        for name in names:
            write(self.path / folder, name.partition("/")[2])

    def sheet(self, *patients, name="wells.csv", pn=""):
        rows = "".join(f"{SLIDE},{n},{it},2,30,{pn}\n" for n, it in enumerate(patients, start=1))
        (self.path / name).write_text(HEADER + rows)

    def instances(self):
        with self.store.index.reading() as connection:
            headers = connection.scalars(sa.select(objects.c.header).order_by(objects.c.id))
            return [Instance.model_validate_json(each) for each in headers]

    def hours(self):
        """Of every image in the store, by patient and embryo."""
        found = {}
        for each in self.instances():
            key = each.specimen.patient.id, each.specimen.identifier
            found.setdefault(key, []).extend(it.hours_post_insemination for it in each.frames)
        return {key: sorted(hours) for key, hours in found.items()}

    def problems(self):
        return {each.export: each.reason for each in Watched(self.store.index).problems()}

    def change(self, statement):
        with self.store.index.writing() as connection:
            connection.execute(statement)
