"""Keeps the jobs' threads from each holding on to the memory of the largest picture they sent."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 1 << 20


def give_back_freed_memory() -> None:
    """Else glibc gives each thread an arena, and keeps blocks as large as any it has seen."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 2)
    for threshold in (_M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD):
        libc.mallopt(threshold, _LARGE_BYTES)
