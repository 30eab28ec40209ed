"""Vendors' plugins, written as text so that only their own process imports them."""

from textwrap import dedent, indent

from embryonode.analysis.loading.sources import Source
from tests.analysis.scripted import Simple, plugin, says

RELIABLE = plugin(Simple("reliable", says("t2", 25), ("t2",)))
_MODULE = """
import ctypes, os, subprocess, sys, time
from pathlib import Path
import numpy as np
from embryonode.sdk import *

class Vendor:
    name, version, needs, provides = {name!r}, "2.0", {needs!r}, {provides!r}
    def analyse(self, embryo):
{body}

@hookimpl
def register_analysers():
    yield Vendor()
"""


def vendor(body="yield Finding(code='t3', value=36)", name="acme", needs=(), provides=("t3",)):
    body = indent(dedent(body), " " * 8)
    return _MODULE.format(name=name, needs=needs, provides=provides, body=body)


def write(folder, name, text):
    (folder / f"{name}.py").write_text(dedent(text))
    return Source(name, (folder,))


def install(site, name, text):
    """As pip would leave it."""
    write(site, name, text)
    (info := site / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[embryonode]\n{name} = {name}\n")


def values(analysis):
    return {finding.code: finding.value for finding in analysis.findings}


def failures(analysis):
    return {run.name: run.failure for run in analysis.plugins if run.failure}


def at(record, hours):
    """The one thing that a test can tell a plugin about an embryo."""
    stack = record.stacks[0].model_copy(update={"hours_post_insemination": hours})
    return record.model_copy(update={"stacks": (stack,)})
