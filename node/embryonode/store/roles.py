"""The parts that a node can play."""

from enum import StrEnum


class Role(StrEnum):
    INTAKE = "intake"
    WORKER = "worker"
    WEB = "web"
