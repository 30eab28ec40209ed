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
    """Its explanation is withheld for the fault that it found, or else as `SOUND`."""

    name, version = "contract", "1"
    SOUND = "Sound."

    def explain(
        self, time_point: TimePoint, finding: Finding, predict: Callable[[Pixels], Floats]
    ) -> Explanation:
        crop = time_point.crop()
        noise = np.random.default_rng(0).integers(0, 256, crop.shape, np.uint8)
        crops = np.stack([crop, np.zeros_like(crop), noise])
        together, alone = predict(crops), predict(crops[-1:])
        mend = self.SOUND
        if abs(together[-1] - alone[0]) > _TOLERANCE:
            mend = "Judge each crop by itself: a crop's answer changed when it was given alone."
        elif np.ptp(together) == 0:
            mend = (
                "Judge `crops`, or `point.with_crop(crop)`, and not the original image: the "
                "embryo, black and noise all got the same answer."
            )
        assert finding.value is not None
        return Explanation(
            code=finding.code, value=finding.value, time_point=0, method=self.name, withheld=mend
        )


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
    runner = bench.explainable_by(_Probe())
    sound: dict[str, str] = {}
    refusals: dict[str, str] = {}
    for code, (trial, analyser) in explicable.items():
        findings = (*trial.given.findings, *trial.analysis.findings)
        analysis = trial.analysis.model_copy(update={"findings": findings})
        try:
            mend = runner.explain(trial.record, analysis, code).withheld
        except EmbryonodeError as error:
            if "`predict_batch` must" in str(error):
                return Verdict("failed", str(error), _ONE_EACH)
            refusals.setdefault(analyser, str(error))
            continue
        if mend and mend != _Probe.SOUND:
            return Verdict("failed", f"Its answers for '{code}' would mislead LIME.", mend)
        sound[code] = analyser
    for analyser in sorted(refusals.keys() - sound.values()):
        return Verdict("failed", refusals[analyser], _ONE_EACH)
    return Verdict("ok", f"For {', '.join(sound)}.")
