"""Small side problems in matrix form, on the copy of HiGHS inside SciPy: no model to hand over."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Flags, Floats

# HiGHS stops at an absolute gap of 1e-6 and tolerates as much in a row; magnifying both makes that 1e-10.
_MAGNIFICATION = 1e4
_LARGEST_MAGNIFIED = 1e4  # a row with a larger coefficient is magnified less


class Answer(NamedTuple):
    values: Floats | None
    bound: float  # infinite if there is no solution, and minus infinity if nothing was proved


def minimize(
    cost: Floats,
    matrix: sparse.csr_array,
    sides: Floats,
    box: Floats,
    integer: Flags,
    seconds: float = math.inf,
) -> Answer:
    """Minimize cost . x subject to sides[0] <= matrix x <= sides[1] and box[0] <= x <= box[1]."""
    if (box[0] > box[1]).any():
        return Answer(None, math.inf)
    largest = abs(matrix).max(axis=1).toarray().ravel() if matrix.nnz else np.zeros(matrix.shape[0])
    factors = _MAGNIFICATION / np.maximum(1.0, largest / _LARGEST_MAGNIFIED)
    result = optimize.milp(
        cost * _MAGNIFICATION,
        constraints=optimize.LinearConstraint(sparse.diags_array(factors) @ matrix, *(sides * factors)),
        integrality=integer,
        bounds=optimize.Bounds(box[0], box[1]),
        options={"mip_rel_gap": 0.0, "time_limit": max(seconds, 0.01)},
    )
    if result.status == 3:
        raise InputError("The objective can fall without end. Bound the variables that it holds.")
    if result.status == 2 and "infeasible" in result.message:  # a model that HiGHS refuses has this status too
        return Answer(None, math.inf)
    values = None if result.x is None else np.where(integer, np.round(result.x), result.x)
    return Answer(values, result.fun / _MAGNIFICATION if result.status == 0 else -math.inf)
