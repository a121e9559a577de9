"""The smallest arguments of the types that drivers pass. A call with them compiles a kernel, or loads it."""

import numpy as np
from scipy import sparse

from slimpyomo.kernels.tree.hull import NO_CORNERS
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import Constraints, other_costs, propagate, restrict
from slimpyomo.kernels.tree.sweep import sweep
from slimpyomo.kernels.tree.table import Table, View, all_rows, merge, view_of

TABLE = Table.build(np.array([[0.0, 1.0]]), np.array([0.5, 0.0]), np.array([0.0, 0.5]))
CELLS, FEATURES = all_rows(TABLE), np.zeros(1, np.int64)
BOX, POINTS, STACK = np.zeros((2, 6)), np.zeros(2), np.zeros((1, 3, 6))
CONSTRAINTS = Constraints.build(np.ones(6), sparse.csr_array((0, 6)), np.zeros((2, 0)), np.ones(6, np.bool_))
LAYOUT = Layout(1, 2, 3, 4, 5, FEATURES, 1, 1, FEATURES - 1, NO_CORNERS)


def call_first() -> None:
    """Propagation, which every feasibility check needs."""
    propagate(CONSTRAINTS, BOX)
    restrict(CONSTRAINTS, BOX, 0, 0.0, 0.0)


def call_table_kernels() -> View:
    other_costs(CONSTRAINTS, BOX, 0)
    return view_of(TABLE, merge(TABLE, CELLS, FEATURES), FEATURES)


def call_sweep() -> None:
    sweep(
        TABLE,
        CELLS,
        FEATURES[:0],
        FEATURES,
        1,
        LAYOUT.earlier_twin,
        NO_CORNERS,
        np.zeros(1),
        0.0,
        True,
        0.0,
        (0.0, 0.0),
    )
