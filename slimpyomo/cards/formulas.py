"""What a card makes of a total, as formulas that each export writes in its own language."""

from collections.abc import Sequence
from typing import Any, NamedTuple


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
