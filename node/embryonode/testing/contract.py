"""The contract that a plugin keeps. `plugins check` and the pytest kit both run this."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from embryonode.progress import Progress, silent
from embryonode.testing import mending
from embryonode.testing.batches import judge_batches
from embryonode.testing.bench import Bench, Trial
from embryonode.testing.cases import EMPTY_WELL, OWN, Case, own_case, simulated_cases
from embryonode.testing.mending import DECLARED, LOADING, MEMORY, TIME, VALID
from embryonode.testing.subjects import Subject
from embryonode.testing.verdicts import OK, Verdict

_EMBRYOS = ("a still", "a stack", "a recording", EMPTY_WELL)
_GAPS = ("missing times", "missing pixel size")
DETERMINISM, BATCHES, ANSWERS = "determinism", "predict_batch", "an answer"
_OVERALL = (ANSWERS, DETERMINISM, BATCHES, TIME, MEMORY)
CHECKS = (LOADING, DECLARED, VALID, *_EMBRYOS, *_GAPS, OWN, *_OVERALL)

_Trials = Mapping[Case, Trial]


def check(
    subject: Subject, embryos: Sequence[Path] = (), progress: Progress = silent
) -> dict[str, Verdict]:
    """A verdict for each of `CHECKS`. `embryos` are tried as well as the simulated ones."""
    found: dict[str, Verdict] = {}
    cases = [*simulated_cases(), *map(own_case, embryos)]
    for name, verdict in _verdicts(subject, cases, progress):
        # A check's first failure stands or, without any, its first verdict.
        if name not in found or (verdict.state == "failed" and found[name].state != "failed"):
            found[name] = verdict
    untried = Verdict("skipped", "Not tried.")
    return {name: found.get(name, untried) for name in checks_for(embryos)}


def checks_for(embryos: Sequence[Path]) -> list[str]:
    return [name for name in CHECKS if embryos or name != OWN]


def _verdicts(
    subject: Subject, cases: Sequence[Case], progress: Progress
) -> Iterator[tuple[str, Verdict]]:
    with Bench(subject, progress) as bench:
        yield LOADING, (loading := _loading(bench))
        if loading.state == "failed" or not bench.analysers:
            return
        records = {case: bench.record_of(case.embryo) for case in cases}
        trials: dict[Case, Trial] = {}
        for case, record in records.items():
            progress(f"Checking {subject.name}", len(trials), len(cases))
            trials[case] = trial = bench.run(record, share=case.share_of_time_limit)
            if _check_of(trial) in (TIME, MEMORY):
                break  # Every other embryo might keep a person waiting as long.
        yield from _answers(trials)
        yield from _costs(subject, trials)
        if whole := {case: trial for case, trial in trials.items() if not trial.failure}:
            yield from ((DECLARED, OK), (VALID, OK))
            if len(whole) == len(cases):
                yield ANSWERS, _says_something(whole)
            yield BATCHES, judge_batches(bench, list(whole.values()))
            yield DETERMINISM, _determinism(subject, whole)


def _loading(bench: Bench) -> Verdict:
    if failure := bench.load_failure:
        has_code = bench.subject.table.model is None
        mend = mending.mend_loading(failure) if has_code else mending.WITHOUT_CODE
        return Verdict("failed", failure, mend)
    if failure := bench.failure_when_primary:
        detail = f"It could never be made primary. {failure}"
        return Verdict("failed", detail, "Take out of `needs` what rests on its own findings.")
    if not bench.offers_work:
        mend = "Put `@hookimpl` above each hook, in the module that the entry point names."
        return Verdict("failed", "It offers no analyser, nor anything else that runs.", mend)
    if bench.subject.requires_the_node:
        return Verdict(
            "warning",
            "It depends on `embryonode`, which is on no package index, so pip could fetch a "
            "stranger's package of that name.",
            "Remove it from `dependencies`. The node supplies the SDK.",
        )
    return Verdict("ok", "" if bench.analysers else "It has no analyser to try on embryos.")


def _check_of(trial: Trial) -> str | None:
    known = mending.check_of(trial.failure or "")
    return known[0] if known else None


def _answers(trials: _Trials) -> Iterator[tuple[str, Verdict]]:
    first_seen: dict[str, Case] = {}
    of_embryos = [trial.failure for case, trial in trials.items() if case.check != EMPTY_WELL]
    for case, trial in trials.items():
        if not (failure := trial.failure):
            faults = (case.fault_in(each, trial.record) for each in trial.findings.values())
            yield case.check, next(filter(None, faults), OK)
        elif (first := first_seen.setdefault(failure, case)) is not case:
            yield case.check, Verdict("skipped", f"It fails as on {first.name}.")
        else:
            is_general = of_embryos.count(failure) == len(of_embryos) > 1
            usual = "Correct that error in `analyse`." if is_general else case.if_it_fails
            own = case.check, mending.mend_raising(failure, usual)
            name, mend = mending.check_of(failure) or own
            if name != TIME:
                where = "every embryo" if is_general else case.name
                yield name, Verdict("failed", f"On {where}: {failure}", mend)


def _costs(subject: Subject, trials: _Trials) -> Iterator[tuple[str, Verdict]]:
    def budget(case: Case) -> float:
        return subject.table.timeout_seconds * case.share_of_time_limit

    case, slowest = max(trials.items(), key=lambda pair: pair[1].seconds / budget(pair[0]))
    if _check_of(slowest) == TIME or slowest.seconds > budget(case):
        detail = f"On {case.name}, it took more than {budget(case):g} s."
        yield TIME, Verdict("failed", detail, mending.mend_for(TIME))
    else:
        yield TIME, Verdict("ok", f"{slowest.seconds:.2f} s of {budget(case):g} s, on {case.name}.")
    if peaks := [trial.peak_megabytes for trial in trials.values() if trial.peak_megabytes]:
        yield MEMORY, Verdict("ok", f"{max(peaks):.0f} MB of {subject.table.memory_megabytes} MB.")
    else:
        yield MEMORY, Verdict("skipped", "It has no process of its own to measure.")


def _says_something(trials: _Trials) -> Verdict:
    findings = [finding for trial in trials.values() for finding in trial.findings.values()]
    if any(finding.value is not None for finding in findings):
        return OK
    return Verdict(
        "warning",
        "It gave no value for any embryo, so the other checks show little.",
        "See that `analyse` yields each finding: a generator's `return` is lost. If it declines "
        "simulated images, add one that it accepts: --embryo PATH, or `embryos` in the test class.",
    )


def _determinism(subject: Subject, trials: _Trials) -> Verdict:
    """Again with a new process and empty caches, and with each embryo after a different one."""
    with Bench(subject) as bench:
        for case, first in reversed(list(trials.items())):
            again = bench.run(first.record, first.given, case.share_of_time_limit)
            if difference := _difference(first, again):
                return Verdict(
                    "failed",
                    f"On {case.name}, {difference} in a new process and another order of embryos.",
                    "Keep nothing from one embryo to the next, seed random numbers inside "
                    "`analyse`, and read no clock. A `remember` key must name all that its result "
                    "depends on besides the pixels, such as the hours or the pixel size.",
                )
    return OK


def _difference(first: Trial, again: Trial) -> str | None:
    if again.failure:
        return f"it first answered, and then failed ({again.failure})"
    if code := min(first.findings.keys() ^ again.findings.keys(), default=None):
        return f"'{code}' was {'given, then absent' if code in first.findings else 'new'}"
    for code, finding in first.findings.items():
        for field, value in finding:
            if value != (later := getattr(again.findings[code], field)):
                return f"the `{field}` of '{code}' was {value!r:.60}, and then {later!r:.60}"
    return None
