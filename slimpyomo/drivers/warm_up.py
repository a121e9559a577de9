"""Compiling the kernels, or loading them from the cache, before the clock starts."""

import gc
import sys
from functools import cache
from typing import Any

import numpy as np
from numba.core import event
from scipy import sparse

from slimpyomo.kernels import annealing, error_tree, risk_tree, rounding
from slimpyomo.kernels.logistic import fit
from slimpyomo.kernels.nodes import Layout
from slimpyomo.kernels.propagation import Rows, propagate, restrict
from slimpyomo.kernels.table import Table, all_rows, merge, view_of
from slimpyomo.kernels.zones import Tracks


class _Announcer(event.Listener):
    def __init__(self, silent: bool) -> None:
        self.silent = silent

    def on_start(self, _: Any) -> None:
        if not self.silent:
            print("slimpyomo: compiling for this machine, once. It takes up to half a minute.", file=sys.stderr)
        self.silent = True

    def on_end(self, _: Any) -> None:
        pass


def warm_up(logistic: bool, silent: bool) -> None:
    """Make ready the kernels of the logistic loss, or those of the 0-1 loss."""
    with event.install_listener("numba:compile", _Announcer(silent)):
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and scanning them takes seconds
        try:
            _call_kernels(logistic)
        finally:
            if collecting:
                gc.enable()


@cache
def _call_kernels(logistic: bool) -> None:
    table = Table.build(np.array([[0.0, 1.0]]), np.array([0.5, 0.0]), np.array([0.0, 0.5]))
    features, box, points, stack = np.zeros(1, np.int64), np.zeros((2, 6)), np.zeros(2), np.zeros((1, 3, 6))
    rows = Rows.build(np.ones(6), sparse.csr_array((0, 6)), np.zeros((2, 0)), np.ones(6, np.bool_))
    layout, cells = Layout(1, 2, 3, 4, 5, features, 1, 1), all_rows(table)
    propagate(rows, box)
    restrict(rows, box, 0, 0.0, 0.0)
    if logistic:
        view = view_of(table, merge(table, cells, features), features)
        fit(view, 1.0, box, points, 0.0, 0.0, table.halt)
        rounding.round_sequentially(view, 1.0, rows, box, points)
        rounding.descend(view, rounding.Link.build(1.0, True), rows, box, points, layout.loss)
        risk_tree.explore(table, cells, rows, layout, 1.0, stack, 0, 0.0)
    else:
        tracks = Tracks(np.zeros(1), np.zeros((1, 2, 2)), 0.0, np.zeros(1))
        error_tree.explore(table, cells.row, tracks, points, rows, layout, stack, 0, 0.0)
        annealing.improve(annealing.Landscape.build(table, tracks), rows, layout, box, points, np.zeros((0, 6)), points)
