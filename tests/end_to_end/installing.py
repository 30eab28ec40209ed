"""The node, built from the working tree and installed outside it."""

import site
import sys
import sysconfig
import venv
from pathlib import Path

from tests.end_to_end.commands import run


def wheel(repository, folder):
    """Built from the source distribution, as a release is."""
    run("-m", "build", "--no-isolation", "--outdir", folder, repository, program=sys.executable)
    return next(folder.glob("*.whl"))


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


def packages_of(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def installed(source, prefix):
    """Returns its folder of programs."""
    venv.create(prefix, symlinks=True)
    # This lends the dependencies but not the checkout: .pth files in a lent folder are not read.
    (packages_of(prefix) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run("-m", "pip", "install", "--no-compile", *offline, source, program=prefix / "bin/python")
    return prefix / "bin"
