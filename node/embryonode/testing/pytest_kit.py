"""The contract as pytest tests. Only this module needs pytest."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pytest

from embryonode.config import load_config
from embryonode.testing.bench import Bench
from embryonode.testing.contract import check, checks_for
from embryonode.testing.subjects import Subject, subjects_at
from embryonode.testing.verdicts import Verdict


class PluginTests:
    """Subclass it under a name that begins with Test, and set `path`."""

    path: ClassVar[Path | str]
    """As for `embryonode plugins check`."""
    name: ClassVar[str | None] = None
    """Which plugin, if the package has several."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """Its [plugins.NAME] table."""
    config: ClassVar[Path | None] = None
    embryos: ClassVar[Sequence[Path]] = ()

    @classmethod
    def subject(cls) -> Subject:
        found = subjects_at(cls.path, load_config(cls.config), cls.settings)
        named = [each for each in found if cls.name in (None, each.name)]
        if len(named) != 1:
            names = ", ".join(each.name for each in found)
            pytest.fail(f"Set {cls.__name__}.name to one of: {names}.", pytrace=False)
        return named[0]

    @pytest.fixture(scope="class")
    @classmethod
    def plugin(cls) -> Iterator[Bench]:
        with Bench(cls.subject()) as bench:
            yield bench

    @pytest.fixture(scope="class")
    @classmethod
    def verdicts(cls) -> dict[str, Verdict]:
        return check(cls.subject(), cls.embryos)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "check_name" in metafunc.fixturenames:
            metafunc.parametrize("check_name", checks_for(self.embryos))

    def test_contract(self, verdicts: dict[str, Verdict], check_name: str) -> None:
        verdict = verdicts[check_name]
        if verdict.state == "failed":
            pytest.fail(str(verdict), pytrace=False)
        if verdict.state == "skipped":
            pytest.skip(str(verdict))
        if verdict.state == "warning":
            warnings.warn(str(verdict), stacklevel=1)
