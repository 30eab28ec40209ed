"""A backup copies the files that its index names, so nothing may remove one meanwhile."""

from pathlib import Path

from filelock import FileLock


def turn(data_dir: Path) -> FileLock:
    """Held by one backup, erasure or pruning at a time, on any machine. Intake never waits."""
    return FileLock(data_dir / "keeping.lock", mode=0o600)
