"""Seeded, varied analyses such as the built-in plugins give: stills and recordings of every age."""

from random import Random

from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis
from embryonode.sdk import Finding
from embryonode.sdk.standard import PHASES, STAGE, STANDARD_FINDINGS
from embryonode_plugins.blastocyst.findings import BASIS, EXPECTED_TSB

DEFINITIONS = {each.code: each for each in (*STANDARD_FINDINGS, BASIS, EXPECTED_TSB)}
STAGES = [choice.value for choice in STAGE.choices[1:]]
USUAL_HOURS = (16, 26, 37, 39, 51, 58, 88, 99, 107, 113)
"""When each phase begins, roughly."""


def analysis_of(*findings):
    definitions = tuple(DEFINITIONS[finding.code] for finding in findings)
    return Analysis(findings=findings, definitions=definitions, plugins=())


def finding_set(seed):
    random = Random(seed)
    phase = random.choice([*range(10), 8, 9, 9])
    pace = random.uniform(0.88, 1.15)
    hours = round(USUAL_HOURS[phase] * pace + random.uniform(0.5, 7), 1)
    hours = hours if random.random() < 0.75 else None

    def categorical(code, value, scale):
        near = scale[max(scale.index(value) - 1, 0) : scale.index(value) + 2]
        doubt = random.random() < 0.35
        others = [each for each in near if each != value][: random.choice([1, 2])] if doubt else []
        confidence = round(random.uniform(0.4, 0.8) if doubt else random.uniform(0.85, 1), 3)
        return Finding(
            code=code, value=value, alternatives=others, confidence=confidence, at_hours=hours
        )

    findings = [categorical("stage", PHASES[phase].stage, STAGES)]
    if hours and random.random() < 0.5:
        findings += _timings(random, phase, pace)
    if random.random() < 0.4:
        diameter = round(random.uniform(105, 125) + (phase == 9) * random.uniform(20, 70))
        findings.append(Finding(code="diameter", value=diameter, at_hours=hours))
    else:
        findings.append(Finding(code="diameter", withheld="The pixel size is not known."))
    if hours and phase < 7:
        probability = round(random.uniform(0.05, 0.95), 2)
        findings.append(Finding(code="blastocyst-probability", value=probability, at_hours=hours))
        findings.append(Finding(code=BASIS.code, value="forecast", at_hours=hours))
    if phase == 7:
        expansion = categorical("gardner-expansion", random.choice([1, 2]), [1, 2])
        findings += [expansion, _gardner([expansion])]
    if phase > 7:
        parts = [categorical("gardner-expansion", random.randint(3, 6), [3, 4, 5, 6])]
        for code in "gardner-icm", "gardner-te":
            parts.append(categorical(code, random.choice("ABC"), "ABC"))
        findings += [_gardner(parts), *parts]
        findings.append(categorical("quality", random.choice(["good", "poor"]), ["good", "poor"]))
    if hours and phase > 2:
        grades = ["good", "fair", "poor"]
        findings.append(categorical("video-grade", random.choice(grades), grades))
    method = random.choice(["icsi", "ivf", None])
    return analysis_of(*findings), Specimen(uid="1.2.3", identifier="E1", method=method)


def _timings(random, phase, pace):
    times = {}
    for each, usual in zip(PHASES[1 : phase + 1], USUAL_HOURS[1:], strict=False):
        times[each.begins] = value = round(usual * pace + random.uniform(-0.5, 0.5), 1)
        interval = (
            round(value - random.uniform(0.2, 3), 1),
            round(value + random.uniform(0.2, 3), 1),
        )
        yield Finding(code=each.begins, value=value, interval=interval, confidence=0.9)
    for code, first, second in ("cc2", "t2", "t3"), ("s2", "t3", "t4"):
        if second in times:
            yield Finding(code=code, value=round(times[second] - times[first], 1))
    if phase > 2 and random.random() < 0.2:
        yield Finding(code="direct-cleavage", value="1-to-3", at_hours=times["t2"], confidence=0.8)
    if phase > 2 and random.random() < 0.1:
        yield Finding(code="stage-reversal", value="seen", at_hours=times["t4"])


def _gardner(parts):
    values = [str(part.value) for part in parts]
    others, confidence = [], 1
    for index, part in enumerate(parts):
        confidence *= part.confidence
        for other in part.alternatives:
            others.append("".join([*values[:index], str(other), *values[index + 1 :]]))
    return Finding(
        code="gardner",
        value="".join(values),
        alternatives=others,
        confidence=confidence,
        at_hours=parts[0].at_hours,
    )
