"""Runs a candidate and the live model on the held-out patients, by the code that serves."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.runner import Runner
from embryonode.config import Config
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.errors import EmbryonodeError
from embryonode.learning.contest import Contest, Trial, contest
from embryonode.learning.lessons import Lesson
from embryonode.models.bundle import Bundle
from embryonode.progress import Progress, silent
from embryonode.store.folder import Store
from embryonode.store.learnt.candidates import Candidate, Candidates, folder_of, live_models
from embryonode.training.reviews.candidate import lessons_for
from embryonode.training.tasks import trainable


def judge(
    candidate: Candidate, config: Config, store: Store, progress: Progress = silent
) -> Contest:
    task, folder = candidate.task, folder_of(config.data_dir, candidate.id)
    if Bundle.open(folder).identity.sha256 != candidate.sha256:
        raise EmbryonodeError(f"{folder} has been changed since it was trained. Train again.")
    candidates, recipe = Candidates(store.index), trainable(task, config.plugins)
    against = candidates.live().get(task)
    # An embryo that was learnt may since have been reassigned to a held-out patient.
    known = candidates.pixels_learnt(candidate.id, against or candidate.id)
    held_out = lessons_for(task, recipe, config, store, progress).held_out
    lessons = [each for each in held_out if each.pixels not in known]
    live = live_models(config.place, config.models)
    trials = list(_trials(lessons, task, live, folder, config, progress))
    result = contest(trials, list(recipe.reviewed), against)
    candidates.compared(candidate.id, result.model_dump_json())
    return result


def _trials(
    lessons: Sequence[Lesson],
    task: str,
    live: Mapping[str, Path],
    folder: Path,
    config: Config,
    progress: Progress,
) -> Iterator[Trial]:
    with load_plugins(settings=config.plugins) as plugins:
        runner = Runner(plugins, config.models_dir)
        shadow = next((name for name, each in plugins.shadows.items() if task in each.tasks), None)

        def analyse(record: EmbryoRecord, models: Mapping[str, Path]) -> Analysis:
            runner.use(models)
            analysis = runner.analyse(record)
            analysis = runner.shadow(record, analysis, shadow) if shadow else analysis
            for run in analysis.plugins:
                # A live model that fails here by accident would be beaten by anything.
                if run.failure and any(model.name == task for model in run.models):
                    raise EmbryonodeError(f"Plugin {run.name} failed: {run.failure}")
            return analysis

        for done, lesson in enumerate(lessons):
            progress("Judging on held-out patients", done, len(lessons))
            record = EmbryoRecord(specimen=lesson.label.report.specimen, stacks=(lesson.stack,))
            old, new = analyse(record, live), analyse(record, {**live, task: folder})
            for code, signed in lesson.values.items():
                yield Trial(lesson.patient, code, signed, old.finding(code), new.finding(code))
