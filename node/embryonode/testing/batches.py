"""The contract of `predict_batch`. It is reached as LIME reaches it: through an explainer."""

from collections.abc import Callable, Sequence

import numpy as np

from embryonode.errors import EmbryonodeError
from embryonode.sdk import BatchPredictor, Explanation, Finding, Floats, Pixels, TimePoint
from embryonode.testing.bench import Bench, Trial
from embryonode.testing.verdicts import Verdict

_TOLERANCE = 1e-3
_ONE_EACH = (
    "Return an array with one probability of `finding.value` for each crop. It may raise for some "
    "of its findings, but not for all."
)


class _Probe:
    name, version = "contract", "1"

    def __init__(self) -> None:
        self.faults: list[Verdict] = []

    def explain(
        self, time_point: TimePoint, finding: Finding, predict: Callable[[Pixels], Floats]
    ) -> Explanation:
        crop = time_point.crop()
        noise = np.random.default_rng(0).integers(0, 256, crop.shape, np.uint8)
        crops = np.stack([crop, np.zeros_like(crop), noise])
        if fault := _fault(finding.code, predict(crops), predict(crops[-1:])[0]):
            self.faults.append(fault)
        return Explanation(code=finding.code, value="", time_point=0, method="", withheld="None.")


def _fault(code: str, together: Floats, last_alone: float) -> Verdict | None:
    if abs(together[-1] - last_alone) > _TOLERANCE:
        detail = f"For '{code}', a crop's answer changed when it was given alone."
        return Verdict(
            "failed", detail, "Judge each crop by itself, with the network in eval mode."
        )
    if np.ptp(together) > 0:
        return None
    detail = f"For '{code}', the embryo, black and noise all got {together[0]:.3g}."
    if together[0] in (0, 1):
        return Verdict("warning", detail, "Calibrate it: LIME learns nothing from certainty.")
    mend = "Judge `crops`, or `point.with_crop(crop)`, and not the original image."
    return Verdict("failed", detail, mend)


def judge_batches(bench: Bench, trials: Sequence[Trial]) -> Verdict:
    names = [each.name for each in bench.analysers if isinstance(each, BatchPredictor)]
    if not names:
        return Verdict("skipped", "It offers none, so LIME cannot explain it.")
    explicable = {
        code: (trial, finding.plugin)
        for trial in reversed(trials)
        for code, finding in trial.findings.items()
        if finding.plugin in names and finding.value is not None and finding.evidence
    }
    if not explicable:
        return Verdict("skipped", "No finding had both a value and `evidence` to try it on.")
    runner = bench.explainable_by(probe := _Probe())
    answered: dict[str, str] = {}
    refusals: dict[str, str] = {}
    for code, (trial, analyser) in explicable.items():
        findings = (*trial.given.findings, *trial.analysis.findings)
        analysis = trial.analysis.model_copy(update={"findings": findings})
        try:
            runner.explain(trial.record, analysis, code)
            answered[code] = analyser
        except EmbryonodeError as error:
            if "`predict_batch` must" in str(error):
                return Verdict("failed", str(error), _ONE_EACH)
            refusals.setdefault(analyser, str(error))
    if silent := refusals.keys() - answered.values():
        return Verdict("failed", refusals[min(silent)], _ONE_EACH)
    sound = Verdict("ok", f"For {', '.join(answered)}.")
    return max(probe.faults, key=lambda fault: fault.state == "failed", default=sound)
