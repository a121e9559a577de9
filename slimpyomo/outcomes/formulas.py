"""What a card makes of a total, as formulas. NumPy evaluates them here, and each export writes them in its language."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats


class Logistic(NamedTuple):
    """logistic(scale * (total + intercept)). The intercept may be infinite."""

    scale: float
    intercept: float


class Linear(NamedTuple):
    at_zero: float
    per_point: float


class Steps(NamedTuple):
    """The label after the last edge that the total reaches; or if `strictly`, that it is above."""

    edges: Sequence[Any]
    labels: Sequence[Any]
    strictly: bool = False


class OneLess(NamedTuple):
    formula: Any


class Product(NamedTuple):
    factors: Sequence[Any]


Formula = Logistic | Linear | Steps | OneLess | Product


def evaluate(formula: Formula, totals: Floats) -> Any:
    match formula:
        case Logistic(scale, intercept):
            return np.exp(-np.logaddexp(0, -scale * (totals + intercept)))
        case Linear(at_zero, per_point):
            return at_zero + per_point * totals
        case OneLess(Logistic(scale, intercept)):  # which keeps the digits of a small chance
            return evaluate(Logistic(-scale, intercept), totals)
        case OneLess(other):
            return 1 - evaluate(other, totals)
        case Product(factors):
            return np.prod([evaluate(factor, totals) for factor in factors], axis=0)
    return as_labels(formula.labels)[np.searchsorted(formula.edges, totals, "left" if formula.strictly else "right")]


def as_labels(classes: Sequence[Any]) -> NDArray[Any]:
    """Return the labels as an array in which numbers stay numbers."""
    return np.array(classes, dtype=object if len({isinstance(label, str) for label in classes}) > 1 else None)
