"""Developmental stage and morphokinetic times."""

from embryonode.sdk import Analyser, Task, hookimpl
from embryonode_plugins.staging.analyser import Staging
from embryonode_plugins.staging.task import TASK


@hookimpl
def register_analysers() -> list[Analyser]:
    return [Staging()]


@hookimpl
def register_tasks() -> list[Task]:
    return [TASK]
