"""The `[monitoring]` table: logs, metrics and health."""

from ipaddress import IPv4Address
from typing import Literal

from pydantic import Field, IPvAnyAddress

from embryonode.sdk import Frozen

USUAL_PORT = 9112


class MonitoringSettings(Frozen):
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="Where metrics and health are served."
    )
    port: int | None = Field(
        default=None,
        ge=0,
        le=65535,
        description=f"0 takes any free port. Unset, it is {USUAL_PORT} if that is free.",
    )
    log_format: Literal["auto", "json", "text"] = Field(
        default="auto", description="`auto` is text on a terminal, and JSON anywhere else."
    )
    log_level: Literal["info", "warning", "error"] = Field(
        default="info", description="The least that is logged. Metrics count everything."
    )
