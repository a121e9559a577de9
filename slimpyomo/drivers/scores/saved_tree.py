"""The open nodes of an unfinished screening, in a form that is small enough to stay with its result."""

import zlib
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats

_FORMAT = 1  # raise it when the meaning of a node changes: an older tree is then searched again


class SavedTree(NamedTuple):
    """Every card whose objective is below `cutoff` is in a node, or has an equal there with its twins exchanged."""

    format: int
    cutoff: float
    earlier_twin: list[int]
    packed_stacks: list[bytes]
    effort: float

    @classmethod
    def of(cls, search: ScoreSearch, stacks: list[Floats], effort: float) -> "SavedTree":
        packed = [zlib.compress(nodes.tobytes(), level=1) for nodes in stacks]
        return cls(_FORMAT, search.cutoff, search.layout.earlier_twin.tolist(), packed, effort)

    def holds_for(self, search: ScoreSearch) -> bool:
        """A search with a smaller gap needs nodes that this one has dropped."""
        is_alike = (self.format, self.earlier_twin) == (_FORMAT, search.layout.earlier_twin.tolist())
        return is_alike and search.cutoff <= self.cutoff + 1e-3 * search.resolution

    def stacks(self, search: ScoreSearch) -> list[Floats]:
        return [
            np.frombuffer(zlib.decompress(nodes)).reshape(-1, 3, search.root.shape[1]) for nodes in self.packed_stacks
        ]
