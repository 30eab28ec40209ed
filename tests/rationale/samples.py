"""Random sets of findings, such as the built-in plugins could give."""

from embryonode.sdk.standard import EVENT_TIMES, GRADES, PHASES
from tests.report.samples import analysis_of, found

STAGES = list(dict.fromkeys(phase.stage for phase in PHASES))
USUAL_HOURS = (26, 36, 38, 50, 57, 89, 98, 108, 113)


def random_analysis(rng):
    reached, pace = rng.randrange(len(PHASES)), rng.uniform(0.8, 1.25)
    stage = PHASES[reached].stage
    hours = round(pace * (10, *USUAL_HOURS)[reached] + rng.uniform(0.5, 8), 1)
    hours = hours if rng.random() < 0.8 else None
    near = [each for each in STAGES if abs(STAGES.index(each) - STAGES.index(stage)) == 1]
    doubts = tuple(each for each in near if rng.random() < 0.3)
    findings = [found("stage", stage, at_hours=hours, confidence=0.8, alternatives=doubts)]
    if hours and rng.random() < 0.6:
        for event, usual in zip(EVENT_TIMES[:reached], USUAL_HOURS, strict=False):
            value, spread = round(pace * usual + rng.uniform(-2, 0.5), 1), rng.choice((0.5, 1, 5))
            interval = (value - spread, value + spread)
            findings.append(found(event.code, value, interval=interval, confidence=0.9))
    if reached > 2 and rng.random() < 0.2:
        findings.append(found("direct-cleavage", rng.choice(("rapid", "1-to-3")), confidence=0.8))
    findings.append(found("diameter", withheld="The pixel size is not known."))
    for grade in GRADES[1:-1] if stage == "blastocyst" else ():
        value, other = (each.value for each in rng.sample(grade.choices, 2))
        others = (other,) if rng.random() < 0.4 else ()
        findings.append(found(grade.code, value, confidence=0.7, alternatives=others))
    return analysis_of(findings)
