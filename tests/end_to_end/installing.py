"""The node, built from the working tree and installed outside it."""

import hashlib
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


def packages_of(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def contents(prefix):
    """The digest of each file that was installed, but for pip's notes of where and whence."""
    packages = packages_of(prefix)
    return {
        path.relative_to(packages): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in packages.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
        if path.name not in ("RECORD", "direct_url.json")
    }


def installed(source, prefix):
    """Returns its folder of programs."""
    venv.create(prefix, symlinks=True)
    # This lends the dependencies but not the checkout: .pth files in a lent folder are not read.
    (packages_of(prefix) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run("-m", "pip", "install", "--no-compile", *offline, source, program=prefix / "bin/python")
    return prefix / "bin"
