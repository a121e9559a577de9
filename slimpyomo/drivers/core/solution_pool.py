"""The solution pool: the best solution on each of the best sets of features, or of columns."""

import math
from typing import NamedTuple

from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.kernels.arrays import Floats, Ints


class Wanted(NamedTuple):
    """So many solutions that differ in their "features" or "sources", none more than `within` above the best."""

    most: float = 1
    within: float = math.inf
    by: str = "features"


class SolutionPool:
    """Two solutions are on the same set if they agree on the binaries in `columns`."""

    def __init__(self, wanted: Wanted, columns: Ints) -> None:
        self.wanted, self.columns = wanted, columns
        self.members: list[Completion] = []  # the best first
        self.bound = -math.inf  # on every solution that is not on a member's set, or that beats that member
        self.is_searched = False  # whether a search has taken it upon itself to fill the pool

    @property
    def is_full(self) -> bool:
        return len(self.members) >= self.wanted.most

    @property
    def ceiling(self) -> float:
        """The objective from which on a solution cannot get in. It never rises."""
        if not self.members:
            return math.inf
        last = self.members[-1].objective if self.is_full else math.inf
        return min(last, self.members[0].objective + self.wanted.within + 1e-12)

    def set_of(self, values: Floats) -> bytes:
        return (values[self.columns] > 0.5).tobytes()

    def member_on(self, key: bytes) -> Completion | None:
        return next((member for member in self.members if self.set_of(member.values) == key), None)

    def add(self, completion: Completion) -> None:
        if completion.objective >= self.ceiling:
            return
        earlier = self.member_on(self.set_of(completion.values))
        if earlier is None or completion.objective < earlier.objective:
            others = [member for member in self.members if member is not earlier]
            ranked = sorted([*others, completion], key=lambda member: member.objective)
            most = ranked[0].objective + self.wanted.within + 1e-12
            self.members = [one for k, one in enumerate(ranked) if k < self.wanted.most and one.objective <= most]
