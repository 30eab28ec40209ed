"""What a check of the contract concludes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    state: Literal["ok", "warning", "failed", "skipped"]
    detail: str = ""
    mend: str = ""
    """What to do about it."""

    def __str__(self) -> str:
        return f"{self.detail}\nTo mend it: {self.mend}" if self.mend else self.detail


OK = Verdict("ok")
