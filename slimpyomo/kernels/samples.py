"""The smallest call of every entry kernel, which compiles it or loads it from the cache.

Run as a program, this compiles the parts that the trees need last, so that another core can share the work.
"""

import gc
import sys

import numpy as np
from scipy import sparse

from slimpyomo.kernels import annealing, error_tree, risk_tree, rounding
from slimpyomo.kernels.newton import Scales, fit_box
from slimpyomo.kernels.nodes import Layout
from slimpyomo.kernels.propagation import Rows, propagate, restrict
from slimpyomo.kernels.strips import whole_table
from slimpyomo.kernels.sweep import sweep
from slimpyomo.kernels.table import Table, all_rows, merge, view_of
from slimpyomo.kernels.zones import Tracks

_TABLE = Table.build(np.array([[0.0, 1.0]]), np.array([0.5, 0.0]), np.array([0.0, 0.5]))
_CELLS, _FEATURES = all_rows(_TABLE), np.zeros(1, np.int64)
_BOX, _POINTS, _STACK = np.zeros((2, 6)), np.zeros(2), np.zeros((1, 3, 6))
_ROWS = Rows.build(np.ones(6), sparse.csr_array((0, 6)), np.zeros((2, 0)), np.ones(6, np.bool_))
_LAYOUT = Layout(1, 2, 3, 4, 5, _FEATURES, 1, 1, _FEATURES - 1)
_SCALES = Scales(1.0, 1.0)
_TRACKS = Tracks(np.zeros(1), np.zeros((1, 2, 2)), 0.0, np.zeros(1))


def call_shared(logistic: bool) -> None:
    """Call the kernels that a tree is built on, and then its heuristics."""
    sweep(_TABLE, _CELLS, _FEATURES[:0], _FEATURES, 1, _LAYOUT.earlier_twin, np.zeros(1), 0.0, True)
    view = view_of(_TABLE, merge(_TABLE, _CELLS, _FEATURES), _FEATURES)
    propagate(_ROWS, _BOX)
    restrict(_ROWS, _BOX, 0, 0.0, 0.0)
    if logistic:
        rounding.round_sequentially(view, 1.0, _ROWS, _BOX, _POINTS)
        rounding.descend(view, rounding.Link.build(1.0, True), _ROWS, _BOX, _POINTS, _LAYOUT.loss)
    else:
        land = annealing.Landscape.build(_TABLE, _TRACKS)
        annealing.improve(land, _ROWS, _LAYOUT, _BOX, _POINTS, np.zeros((0, 6)), _POINTS)


def call_tree(logistic: bool) -> None:
    if logistic:
        fit_box(whole_table(_TABLE), _SCALES, _BOX, np.zeros(3), 0.0, 0.0, _TABLE.halt)
        risk_tree.explore(_TABLE, _CELLS, whole_table(_TABLE), _SCALES, _LAYOUT, _ROWS, _STACK, 0, 0.0)
    else:
        propagate(_ROWS, _BOX)
        restrict(_ROWS, _BOX, 0, 0.0, 0.0)
        error_tree.explore(_TABLE, _CELLS.row, _TRACKS, _POINTS, _LAYOUT, _ROWS, _STACK, 0, 0.0)


if __name__ == "__main__":
    gc.disable()
    call_shared(logistic=sys.argv[1] == "True")
