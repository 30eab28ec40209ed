import subprocess
import sys

from tests.requirements import ROOT


def test_mutated_objects_and_pydicoms_samples_cause_no_crash_hang_or_growth():
    """In a process of its own, since the run caps its memory."""
    command = [sys.executable, "-m", "benchmarks.faults.mutations", "7", "400"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(each in done.stdout for each in ("decoded", "ignored", "refused", "unreadable"))
