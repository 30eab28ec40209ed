"""Embryos with scripted findings."""

from embryonode.domain.cohort import Cohort, Member
from embryonode.domain.identifiers import derived_uid
from embryonode.ranking.ranks import rank
from embryonode.ranking.settings import CohortSettings
from embryonode.sdk import Facts
from embryonode_plugins.blastocyst.findings import BASIS
from tests.report.samples import analysis_of, found, specimen_of

COHORT = Cohort(uid="2.25.700", name="cycle C1")


def member(name, *findings, **facts):
    specimen = specimen_of(uid=derived_uid(name), identifier=name, facts=Facts(**facts))
    analysis = analysis_of(findings)
    if analysis.finding(BASIS.code):
        analysis = analysis.model_copy(update={"definitions": (*analysis.definitions, BASIS)})
    return Member(specimen=specimen, analysis=analysis)


def either(code, value, *alternatives):
    return found(code, value, alternatives=alternatives)


def stage(value, hours=116.0, **fields):
    return found("stage", value, at_hours=hours, **fields)


def event(code, hours, margin=1):
    return found(code, hours, at_hours=hours, interval=(hours - margin, hours + margin))


def graded(grade):
    """Such as "4AB". A question mark is an A that could also be a B."""
    parts = [found("gardner-expansion", int(grade[0]), plugin="gardner")]
    for code, letter in zip(("gardner-icm", "gardner-te"), grade[1:], strict=False):
        fields = {"value": "A", "alternatives": ("B",)} if letter == "?" else {"value": letter}
        parts.append(found(code, plugin="gardner", **fields))
    return parts if "?" in grade else [found("gardner", grade, plugin="gardner"), *parts]


def blastocyst(name, grade="4AA", full_at=108.0, *others, **facts):
    seen = stage("blastocyst", max(116.0, full_at + 2), evidence=(2,))
    return member(name, seen, event("tB", full_at), *graded(grade), *others, **facts)


def ranked(*members, **settings):
    return rank(COHORT, members, CohortSettings(**settings))


def places(*members, **settings):
    return {each.specimen.identifier: each for each in ranked(*members, **settings).places}


def ranks(*members, **settings):
    return {name: place.rank for name, place in places(*members, **settings).items()}
