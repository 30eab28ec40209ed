"""What tests need from outside the repository. A missing part skips for users and fails in CI."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name, package):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    require(path, f"{name} is not installed (Debian package {package})")
    return path


def embryo_data():
    folder = Path(os.environ.get("EMBRYO_TEST_DATA") or ROOT.parent / "shared/data")
    require(
        (folder / "nantes").is_dir(),
        "no real embryo images: set EMBRYO_TEST_DATA to the folder described in docs/training.md",
    )
    return folder


def library(name, extra):
    require(importlib.util.find_spec(name), f"{name} is not installed (the extra `{extra}`)")
    return importlib.import_module(name)
