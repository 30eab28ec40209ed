from datetime import timedelta

from embryonode.pipeline.clock import system_clock


class TravellingClock:
    """It ticks like the real one, and can be set."""

    def __init__(self):
        self._offset = timedelta()

    def __call__(self):
        return system_clock() + self._offset

    def set(self, time):
        self._offset = time - system_clock()

    def advance(self, **duration):
        self._offset += timedelta(**duration)
