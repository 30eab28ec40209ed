import sys

import pytest

from embryonode.cli import main


@pytest.fixture
def run(monkeypatch, capfd):
    """Return the exit status, standard output and standard error."""

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["embryonode", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, *capfd.readouterr()

    return invoke
