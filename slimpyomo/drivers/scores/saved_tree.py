"""The open nodes of an unfinished branch and bound, in a form that is small enough to stay with its result."""

import zlib
from typing import NamedTuple

import joblib
import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats

_FORMAT = 1  # raise it when the meaning of a node changes: an older tree is then searched again


class SavedTree(NamedTuple):
    """Every card whose objective is below `cutoff` is in a node, or has an equal there with its twins exchanged."""

    meaning: str  # of the nodes: a digest of their format, twins and counts
    cutoff: float
    packed_stacks: list[bytes]
    effort: float

    @classmethod
    def of(cls, search: ScoreSearch, tree: Tree, cutoff: float, stacks: list[Floats], effort: float) -> "SavedTree":
        packed = [zlib.compress(nodes.tobytes(), level=1) for nodes in stacks]
        return cls(_meaning(search, tree), cutoff, packed, effort)

    def holds_for(self, search: ScoreSearch, tree: Tree, cutoff: float) -> bool:
        """A search with a smaller gap needs nodes that this one has dropped."""
        return self.meaning == _meaning(search, tree) and cutoff <= self.cutoff + 1e-3 * search.resolution

    def stacks(self, width: int) -> list[Floats]:
        return [np.frombuffer(zlib.decompress(nodes)).reshape(-1, 3, width) for nodes in self.packed_stacks]


def _meaning(search: ScoreSearch, tree: Tree) -> str:
    counted = (
        None
        if tree.count_constraints is None
        else (tree.count_constraints.indptr.tolist(), tree.count_constraints.indices.tolist())
    )
    return str(joblib.hash((_FORMAT, search.layout.earlier_twin.tolist(), counted)))
