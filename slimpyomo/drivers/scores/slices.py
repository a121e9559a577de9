"""Running slices of a compiled tree.

A slice's outcome follows from its nodes and its budget alone, so it does not matter where it runs.
"""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.nodes import MOST_SURVIVORS
from slimpyomo.kernels.tree.propagation import Constraints
from slimpyomo.kernels.tree.table import Table


class Slice(NamedTuple):
    """What a slice of work has made of a stack."""

    nodes: Floats  # that are left
    cards: list[Floats]
    nanoseconds: float  # by estimate


class Tree(NamedTuple):
    """A compiled tree, and its arguments up to the constraints."""

    kernels: str  # the folder whose `tree.py` has it
    table: Table
    arguments: tuple[Any, ...]
    count_constraints: sparse.csr_array | None = None  # each equal to 0. They define integers that follow a box's own.


class Round(NamedTuple):
    """What the slices of one round share."""

    tree: Tree
    constraints: Constraints
    nanoseconds: float
    most_cards: int

    def run(self, nodes: Floats) -> Slice:
        explore = import_module(f"slimpyomo.kernels.{self.tree.kernels}.tree").explore
        stack = np.empty((len(nodes) + 2 * MOST_SURVIVORS, *nodes.shape[1:]))
        stack[: len(nodes)] = nodes
        height, cards, spent = len(nodes), list[Floats](), 0.0
        while height and len(cards) < self.most_cards:
            height, found, left = explore(
                self.tree.table, *self.tree.arguments, self.constraints, stack, height, self.nanoseconds
            )
            spent += self.nanoseconds - left
            if not found:
                break
            cards.append(stack[height].copy())
        return Slice(stack[:height].copy(), cards, spent)
