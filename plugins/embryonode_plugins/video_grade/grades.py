"""The finding that this plugin gives."""

from typing import Literal

NAME, CODE = "video_grade", "video-grade"
Grade = Literal["good", "fair", "poor"]
GRADES: tuple[Grade, ...] = ("good", "fair", "poor")
"""Best first."""
