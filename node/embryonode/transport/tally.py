"""How many connections and associations are open, over all the processes that share a port."""

import threading
from collections.abc import MutableSequence
from dataclasses import dataclass, field

_turn = threading.Lock()


@dataclass(frozen=True)
class Tally:
    """A process writes only its own cells, so one that is killed leaves no lock held."""

    connections: MutableSequence[int] = field(default_factory=lambda: [0])
    associations: MutableSequence[int] = field(default_factory=lambda: [0])
    own: int = 0

    @property
    def has_idler_process(self) -> bool:
        return self.connections[self.own] > min(self.connections)

    def connected(self, change: int) -> None:
        with _turn:
            self.connections[self.own] += change

    def enter(self, limit: int) -> bool:
        """Counting first, two that race for the last place may both lose, but never both win."""
        with _turn:
            self.associations[self.own] += 1
        if sum(self.associations) <= limit:
            return True
        self.leave()
        return False

    def leave(self) -> None:
        with _turn:
            self.associations[self.own] -= 1

    def clear(self) -> None:
        """For a process that has ended."""
        self.connections[self.own] = self.associations[self.own] = 0
