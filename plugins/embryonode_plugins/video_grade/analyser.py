"""Grades development by the clinic's model where that applies, and else by the rule table."""

from collections.abc import Iterator, Sequence

from embryonode.sdk import Embryo, Finding
from embryonode_plugins.doubts import CONTRADICTIONS, contradiction
from embryonode_plugins.video_grade.costem import serving
from embryonode_plugins.video_grade.grades import CODE, NAME
from embryonode_plugins.video_grade.judgement import judge
from embryonode_plugins.video_grade.readings import READABLE
from embryonode_plugins.video_grade.table import RuleTable

_NO_HOURS = "The grade depends on the embryo's age. Give the insemination time or start hour."


class VideoGrade:
    name = NAME
    provides: Sequence[str] = (CODE,)

    def __init__(self, table: RuleTable) -> None:
        self._table = table
        self.version = f"1+{table.digest}"  # So a report shows which table graded it.
        read = (code for rule in table.rules.values() for code in READABLE[rule.reads].needs)
        self.needs: Sequence[str] = tuple(dict.fromkeys(("stage", *CONTRADICTIONS, *read)))

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        stage = embryo.findings.get("stage")
        if stage is None or stage.value in (None, "empty"):
            return
        if stage.at_hours is None:
            yield Finding(code=CODE, withheld=_NO_HOURS)
            return
        if reason := contradiction(embryo.findings):
            yield Finding(code=CODE, withheld=reason, at_hours=stage.at_hours)
            return
        if not (period := self._table.period_at(stage.at_hours, stage.value)):
            return
        remark = ""
        if model := embryo.clinic_model(NAME):
            graded = serving.grade(model, embryo.time_points, embryo.skim)
            if not isinstance(graded, str):
                yield serving.finding_of(graded, model, embryo.time_points)
                return
            remark = f"The clinic's model was not used, because {graded}."
        yield judge(self._table, period, embryo, remark)
