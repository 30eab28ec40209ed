"""The `[[watch]]` tables: folders that an incubator exports into."""

from pathlib import Path

from pydantic import Field

from embryonode.sdk import Frozen
from embryonode.transport.settings import Name


class WatchSettings(Frozen):
    name: Name = Field(description="What `status` and the log call this folder.")
    path: Path = Field(description="The folder.")
