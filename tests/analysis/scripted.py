"""Plugins whose analysers are one function each."""

from dataclasses import dataclass
from types import SimpleNamespace

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.sdk import Finding, hookimpl

RECORD = EmbryoRecord(
    specimen=Specimen(uid="1", identifier="E1"),
    stacks=[FocalStack(planes=[Image(path="unread", name="unread", fingerprint="0")])],
)


@dataclass
class Simple:
    name: str
    analyse: object
    provides: tuple = ()
    needs: tuple = ()
    version: str = "1"


def plugin(*analysers, definitions=()):
    return SimpleNamespace(
        register_analysers=hookimpl(lambda: analysers),
        register_findings=hookimpl(lambda: definitions),
    )


def says(code, value):
    return lambda embryo: [Finding(code=code, value=value)]


def offering(name, *codes, needs=(), value=1):
    def analyse(embryo):
        return [
            Finding(code=code, value=value, note=repr(sorted(embryo.findings))) for code in codes
        ]

    return plugin(Simple(name, analyse, codes, needs))


def broken(name, *codes):
    return plugin(Simple(name, lambda embryo: 1 / 0, codes))
