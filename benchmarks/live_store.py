"""The store of a node that has been following many embryos, built in a few minutes.

The real plugins follow one template embryo, at every seventh stack. Each embryo of the store is
that template up to one of those ages, under names of its own: it has its own rows for every image,
its own outline, report and memo, and the node reads and writes these at their full price. What
they share is the history's files, and so the work of first analysing them. The worker keeps nothing
from one embryo to the next, so the sharing spares it nothing but reading old frames from the disk.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import sqlalchemy as sa
from structlog.testing import capture_logs

from benchmarks import site
from embryonode.analysis.worker import AnalysisWorker, warm_runner
from embryonode.domain.cohort import cohort_of
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.analysing.kept import Slot, kept_record
from embryonode.pipeline.analysing.resuming import Resuming
from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.receiving import Receiving
from embryonode.rationale.composer import Composer
from embryonode.store import tables
from embryonode.store.assessed import members
from embryonode.store.folder import own
from embryonode.store.received import outlines
from embryonode.store.tables import CohortState, EmbryoState

AGE_STEP = 7
"""In stacks. It shares no factor with an hour's 6 or a day's 144, so no time of day is favoured."""
CYCLE = 8
_PROFILES = load_profiles()
_COPY = """
INSERT INTO objects (id, fingerprint, state, sop_instance_uid, embryo_id, header, calling_ae,
                     size_bytes, received_at)
SELECT :offset + id, :folder || fingerprint, 'stored', stem || :number, :embryo,
       replace({header}, uid, stem || :number), :sender, size_bytes, :received_at
FROM template WHERE id <= :images
"""


@dataclass(frozen=True)
class Age:
    """The template once it had so many stacks. It also stands in for analyst and composer."""

    stacks: int
    outline: object
    analysis: object
    rationale: object
    memo: str | None

    def analyse(self, record, only=None):
        return self.analysis

    def compose(self, analysis, specimen):
        return self.rationale


def fill(config, template, count, longest):
    """Each embryo's patient, number and count of stacks. Ages are spread evenly over cycles."""
    cycles, steps = -(-count // CYCLE), range(2, longest + 1, AGE_STEP)
    lengths = [steps[(2 * n + 1) * len(steps) // (2 * cycles)] for n in range(cycles)]
    followed = [(1 + n // CYCLE, n + 1, lengths[n // CYCLE]) for n in range(count)]
    with own(config.place) as store, capture_logs():
        ages = _follow(config, store, template, sorted(set(lengths)))
        _copy(config, store, template, followed, ages)
        for _, embryo, length in followed:
            Assessing(config, store, ages[length], ages[length], system_clock).assess(embryo)
        with store.index.writing() as connection:
            for table in (tables.deliveries, tables.supplements):
                connection.execute(sa.delete(table))
            connection.execute(sa.update(tables.cohorts).values(state=CohortState.SUMMARISED))
            connection.execute(sa.update(tables.embryos).values(state=EmbryoState.LIVE))
    return followed


def _instance(content, config):
    sent = {"calling_ae": site.SENDER, "site_zone": config.time_zone}
    return read_instance(content, _PROFILES, **sent)


def _follow(config, store, template, lengths):
    """In a store of its own. Its files are then linked into the node's."""
    apart = config.model_copy(update={"data_dir": config.data_dir.with_name("template-store")})
    models = partial(dict, config.models)
    worker = AnalysisWorker(partial(warm_runner, config.models_dir, models, config.plugins), 3600)
    composer, ages, memo, outline = Composer(config.models_dir), {}, Slot(), None
    try:
        with own(apart.place) as its:
            receiving = Receiving(apart, its, _PROFILES, system_clock)
            for before, length in zip([0, *lengths], lengths, strict=False):
                for file in (file for stack in template.stacks[before:length] for file in stack):
                    receiving.receive(file.read_bytes(), site.SENDER, "EMBRYONODE")
                due = its.embryos.load_if_due(1, system_clock() + timedelta(days=1))
                record = replace(kept_record(due.holding, outline), memo=memo)
                analysis, outline = Resuming(worker, apart.place).analyse(record), record.outline
                rationale = composer.compose(analysis, record.specimen)
                ages[length] = Age(length, outline, analysis, rationale, memo.text)
            stored = due.holding.after(0)
    finally:
        worker.stop()
    (shared := config.data_dir.with_name("shared")).mkdir()
    for each in stored:
        (shared / each.path.name).hardlink_to(each.path)
        store.files.path(each.fingerprint).hardlink_to(each.path)  # Where a report looks for it.
    _keep_template(store, stored)
    return ages


def _keep_template(store, stored):
    rows = [
        (each.number, each.fingerprint, uid, uid[:-5], header, each.path.stat().st_size)
        for each in stored
        for uid, header in [(each.instance.sop_instance_uid, each.instance.model_dump_json())]
    ]
    with store.index.writing() as connection:
        columns = "id INTEGER PRIMARY KEY, fingerprint, uid, stem, header, size_bytes"
        connection.exec_driver_sql(f"CREATE TABLE template ({columns})")
        connection.exec_driver_sql("INSERT INTO template VALUES (?, ?, ?, ?, ?, ?)", rows)


def _copy(config, store, template, followed, ages):
    """Their last images came three hours ago, so that each is given its first report."""
    long_ago, offset = system_clock() - timedelta(hours=3), 0
    with store.index.engine.connect() as connection:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -1000000"):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        for patient, embryo, length in followed:
            age, folder = ages[length], f"ff-{embryo:05}"
            first = _instance(template.copy(template.stacks[0][0], patient, embryo), config)
            row = {"id": embryo, "key": first.embryo_key, "identifier": first.specimen.identifier}
            row |= {"revision": 1, "state": EmbryoState.WAITING, "attempts": 0}
            times = {"due_at": long_ago, "last_received_at": long_ago}
            connection.execute(sa.insert(tables.embryos), row | times)
            cohort = cohort_of(first.specimen, config.time_zone)
            members.expect(connection, embryo, cohort, long_ago)
            header = f"json_set(header, '$.embryo_key', '{first.embryo_key}')"
            for old, new in template.names(patient, embryo).items():
                header = f"replace({header}, '{old}', '{new}')"
            values = {"offset": offset, "folder": f"{folder}/", "number": f"{embryo:05}"}
            values |= {"embryo": embryo, "sender": site.SENDER, "images": age.outline.last_object}
            values |= {"received_at": f"{long_ago:%Y-%m-%d %H:%M:%S.%f}"}
            connection.execute(sa.text(_COPY.format(header=header)), values)
            # One link stands for all of its files.
            store.files.path(folder).with_suffix("").symlink_to(config.data_dir.with_name("shared"))
            outlines.keep(connection, embryo, 0, _moved(age.outline, offset), age.memo)
            offset += age.outline.last_object
        connection.exec_driver_sql("DROP TABLE template")
        connection.commit()
        connection.invalidate()  # With its pragmas.


def _moved(outline, offset):
    def moved(numbers):
        return tuple(offset + number for number in numbers)

    moments = tuple(each._replace(objects=moved(each.objects)) for each in outline.moments)
    update = {"last_object": offset + outline.last_object, "witnesses": moved(outline.witnesses)}
    return outline.model_copy(update=update | {"moments": moments})
