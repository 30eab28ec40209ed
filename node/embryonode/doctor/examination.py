"""Runs the checks in processes of their own, which a crash or a stalled peer cannot outlast."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from embryonode.config import load_config
from embryonode.doctor.checks import Check, Outcome, run_together
from embryonode.errors import EmbryonodeError
from embryonode.store.roles import Role
from embryonode.worker import Worker

_LOADING_SECONDS = 300
_STORAGE_SECONDS = 30
"""A share or a database can stall too."""


@dataclass(frozen=True)
class Examination:
    file: Path | None
    roles: Collection[Role]
    timeout_seconds: float

    def outcomes(self) -> Iterator[Outcome]:
        remedy = "Correct that. Nothing else can be checked until then."
        [loaded] = Check("configuration", self._configuration, remedy).run()
        yield loaded
        if loaded.state == "fault":
            return
        yield from self._apart("surroundings", _surroundings)
        yield from self._apart("codecs", _codecs)
        if Role.WORKER in self.roles:
            yield from self._apart("models", _models)

    def _configuration(self) -> str:
        load_config(self.file)
        return f"{self.file} is valid." if self.file else "No file is named, so defaults apply."

    def _apart(self, name: str, part: "_Part") -> list[Outcome]:
        seconds = _LOADING_SECONDS + self.timeout_seconds
        worker = Worker(partial(_given, part), seconds, job=name)
        try:
            return worker.ask(self)
        except EmbryonodeError as error:
            remedy = "Install embryonode again, into a new virtual environment."
            return [Outcome(subject=name, state="fault", detail=str(error), remedy=remedy)]
        finally:
            worker.stop()


_Part = Callable[[Examination], list[Outcome]]


def _given(part: _Part) -> _Part:
    return part


def _surroundings(examination: Examination) -> list[Outcome]:
    from embryonode.doctor import credentials, machine, peers

    config = load_config(examination.file)
    own = [*machine.checks(config, examination.roles), *credentials.checks(config)]
    found = run_together(own, _STORAGE_SECONDS)
    reaching = [*peers.checks(config, examination.roles)]
    return found + run_together(reaching, examination.timeout_seconds)


def _codecs(examination: Examination) -> list[Outcome]:
    from embryonode.doctor import codecs

    return [outcome for check in codecs.checks() for outcome in check.run()]


def _models(examination: Examination) -> list[Outcome]:
    from embryonode.doctor import models

    checks = models.checks(load_config(examination.file))
    return [outcome for check in checks for outcome in check.run()]
