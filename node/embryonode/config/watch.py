"""The `[[watch]]` tables: folders that an incubator exports into."""

from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field

from embryonode.sdk import Frozen
from embryonode.transport.settings import Name


class WatchSettings(Frozen):
    name: Name = Field(description="What `status`, the log and routes call this folder.")
    path: Path = Field(description="The folder. It is only read.")
    spreadsheet_file: Path | None = Field(
        default=None, description="A spreadsheet that is kept elsewhere, beside any in the folder."
    )
    issuer: str = Field(
        default="",
        pattern=r"^[ -\[\]-~]{0,64}$",
        description="Who assigned the patient IDs, unless the spreadsheet says.",
    )
    time_zone: ZoneInfo | None = Field(
        default=None, description="The zone of the folder's times, if not the node's."
    )
    since: date | None = Field(
        default=None,
        description="Exports that were there at the first start, and last changed before this day, "
        "are passed over. By default it is two weeks before that start.",
    )
    settle_seconds: float = Field(
        default=30, gt=0, le=3600, description="How long a file must stay unchanged to be read."
    )
    poll_seconds: float = Field(
        default=15, gt=0, le=3600, description="The pause between two looks at the folder."
    )
