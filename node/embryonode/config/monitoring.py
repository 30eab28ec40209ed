"""The `[monitoring]` table: logs, metrics and health."""

from embryonode.sdk import Frozen


class MonitoringSettings(Frozen):
    pass
