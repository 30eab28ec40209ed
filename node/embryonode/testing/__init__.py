"""For those who write plugins: embryos to try one on, and the contract that it must keep."""

from embryonode.testing.samples import Sample, simulated

__all__ = ["Sample", "simulated"]
