"""The store of a node that has been following many embryos, built in a few minutes.

The real plugins follow one template embryo, at every seventh stack. Each embryo of the store is
that template up to one of those ages, under names of its own: it has its own rows for every image,
its own outline, report and memo, and the node reads and writes these at their full price. What
they share is the history's files, and so the work of first analysing them. The worker keeps nothing
from one embryo to the next, so the sharing spares it nothing but reading old frames from the disk.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import sqlalchemy as sa
from structlog.testing import capture_logs

from benchmarks import site
from benchmarks.analysis import require_answers
from embryonode.analysis.worker import AnalysisWorker, warm_runner
from embryonode.domain.cohort import cohort_of
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.analysing.kept import Slot, kept_record
from embryonode.pipeline.analysing.resuming import Resuming
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.clock import system_clock
from embryonode.rationale.composer import Composer
from embryonode.store import tables
from embryonode.store.assessed import members
from embryonode.store.folder import own
from embryonode.store.received import outlines
from embryonode.store.tables import CohortState, EmbryoState

AGE_STEP = 7
"""In stacks. It shares no factor with an hour's 6 or a day's 144, so no time of day is favoured."""
CYCLE = 8
_ANSWERED_FROM_HOURS = {"stage": 0, "t2": 48, "tSB": 125, "gardner-expansion": 125}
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
    apart = config.model_copy(update={"data_dir": config.data_dir.with_name("template-store")})
    models = partial(dict, config.models)
    with own(config.place) as store, own(apart.place) as its, capture_logs():
        with ThreadPoolExecutor() as pool, ExitStack() as stack:
            make_runner = partial(warm_runner, config.models_dir, models, config.plugins)
            stack.callback((worker := AnalysisWorker(make_runner, 3600)).stop)
            whole = _receive(apart, its, template.stacks[: max(lengths)])
            copying = pool.submit(_copy, config, store, template, whole.after(0), followed)
            analyst, composer = Resuming(worker, apart.place), Composer(config.models_dir)
            ages = _follow(analyst, composer, whole, sorted(set(lengths)), len(template.stacks[0]))
            offsets = copying.result()
        for _, embryo, length in followed:
            age = ages[length]
            with store.index.writing() as connection:
                outlines.keep(connection, embryo, 0, _moved(age.outline, offsets[embryo]), age.memo)
            Assessing(config, store, age, age, system_clock).assess(embryo)
        with store.index.writing() as connection:
            for table in (tables.deliveries, tables.supplements):
                connection.execute(sa.delete(table))
            connection.execute(sa.update(tables.cohorts).values(state=CohortState.SUMMARISED))
            connection.execute(sa.update(tables.embryos).values(state=EmbryoState.LIVE))
    return followed


def require_answers_for_its_age(analysis, hours):
    due = [code for code, since in _ANSWERED_FROM_HOURS.items() if hours >= since]
    require_answers(analysis, *due)
    if analysis.skipped or analysis.finding("stage").at_hours != hours:
        raise RuntimeError(
            f"The run does not count: the analysis is not of the stack at {hours} h."
        )


def _receive(config, store, stacks):
    receiving = Receiving(config, store, _PROFILES, system_clock)
    for stack in stacks:
        receiving.receive_many([file.read_bytes() for file in stack], site.SENDER, "EMBRYONODE")
    return store.embryos.load_if_due(1, system_clock() + timedelta(days=1)).holding


def _follow(analyst, composer, whole, lengths, planes):
    ages, memo, outline = {}, Slot(), None
    for length in lengths:
        record = replace(kept_record(replace(whole, last=length * planes), outline), memo=memo)
        analysis, outline = analyst.analyse(record), record.outline
        require_answers_for_its_age(analysis, record.stacks[-1].hours_post_insemination)
        rationale = composer.compose(analysis, record.specimen)
        ages[length] = Age(outline, analysis, rationale, memo.text)
    return ages


def _copy(config, store, template, stored, followed):
    """Gives what each embryo's objects are numbered from.

    Their last images came three hours ago, so that each is given its first report.
    """
    (shared := config.data_dir.with_name("shared")).mkdir()
    for each in stored:
        (shared / each.path.name).hardlink_to(each.path)
        store.files.path(each.fingerprint).hardlink_to(each.path)  # Where a report looks for it.
    long_ago, offset, offsets = system_clock() - timedelta(hours=3), 0, {}
    with store.index.engine.connect() as connection:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -1000000"):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        _keep_template(connection, stored)
        for patient, embryo, length in followed:
            content = template.copy(template.stacks[0][0], patient, embryo)
            sent = {"calling_ae": site.SENDER, "site_zone": config.time_zone}
            first = read_instance(content, _PROFILES, **sent)
            _add_embryo(connection, embryo, first, config.time_zone, long_ago)
            names = {stored[0].instance.embryo_key: first.embryo_key}
            header = "header"
            for old, new in (names | template.names(patient, embryo)).items():
                header = f"replace({header}, '{old}', '{new}')"
            folder, images = f"ff-{embryo:05}", length * len(template.stacks[0])
            values = {"offset": offset, "folder": f"{folder}/", "number": f"{embryo:05}"}
            values |= {"embryo": embryo, "sender": site.SENDER, "images": images}
            values |= {"received_at": f"{long_ago:%Y-%m-%d %H:%M:%S.%f}"}
            connection.execute(sa.text(_COPY.format(header=header)), values)
            # One link stands for all of its files.
            store.files.path(folder).with_suffix("").symlink_to(shared)
            offsets[embryo], offset = offset, offset + images
        connection.exec_driver_sql("DROP TABLE template")
        connection.commit()
        connection.invalidate()  # With its pragmas.
    return offsets


def _keep_template(connection, stored):
    rows = [
        (each.number, each.fingerprint, uid, uid[:-5], header, each.path.stat().st_size)
        for each in stored
        for uid, header in [(each.instance.sop_instance_uid, each.instance.model_dump_json())]
    ]
    columns = "id INTEGER PRIMARY KEY, fingerprint, uid, stem, header, size_bytes"
    connection.exec_driver_sql(f"CREATE TABLE template ({columns})")
    connection.exec_driver_sql("INSERT INTO template VALUES (?, ?, ?, ?, ?, ?)", rows)


def _add_embryo(connection, embryo, first, zone, at):
    row = {"id": embryo, "key": first.embryo_key, "identifier": first.specimen.identifier}
    row |= {"revision": 1, "state": EmbryoState.WAITING, "attempts": 0}
    connection.execute(sa.insert(tables.embryos), row | {"due_at": at, "last_received_at": at})
    members.expect(connection, embryo, cohort_of(first.specimen, zone), at)


def _moved(outline, offset):
    def moved(numbers):
        return tuple(offset + number for number in numbers)

    moments = tuple(each._replace(objects=moved(each.objects)) for each in outline.moments)
    update = {"last_object": offset + outline.last_object, "witnesses": moved(outline.witnesses)}
    return outline.model_copy(update=update | {"moments": moments})
