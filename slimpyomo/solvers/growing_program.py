"""A linear program that grows by columns and gives duals. It runs on HiGHS, since Pyomo gets no duals from SCIP."""

from collections.abc import Callable
from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import as_values
from slimpyomo.solvers.highs import new_highs, run_highs
from slimpyomo.solvers.persistent import CallbackGuard

_PRIMAL_SIMPLEX = 4  # new columns leave the last basis feasible


class Vertex(NamedTuple):
    values: Floats
    prices: Floats  # by constraint, and never negative: the fall in the objective for a unit more of its cap


class GrowingProgram:
    """minimize cost . x  subject to  matrix x <= caps,  0 <= x <= most"""

    def __init__(self, caps: Floats) -> None:
        self._highs = new_highs()
        nothing = np.zeros(0, np.int32)
        self._highs.addRows(len(caps), np.full(len(caps), -np.inf), caps, 0, nothing, nothing, np.zeros(0))

    def add_columns(self, cost: Floats, matrix: sparse.csc_array, most: float) -> None:
        count, starts, rows = len(cost), matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32)
        self._highs.addCols(count, cost, np.zeros(count), np.full(count, most), matrix.nnz, starts, rows, matrix.data)

    def solve(self, should_stop: Callable[[], bool]) -> Vertex | None:
        """Go on from the last basis. Return None if stopped, or if there is no optimum."""
        highs, guard = self._highs, CallbackGuard(lambda: None)
        highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(guard.call(should_stop, fallback=True)))
        try:
            status = run_highs(highs)
        finally:
            highs.cbSimplexInterrupt.clear()
        guard.raise_stored()
        if status != highspy.HighsModelStatus.kOptimal:
            return None
        highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)
        solution = highs.getSolution()
        return Vertex(as_values(solution.col_value), np.maximum(-as_values(solution.row_dual), 0.0))
