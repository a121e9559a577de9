"""What the IPs that look for one conjunction share. Row u stands for n_u equal rows, whose weights add up to c_u."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import integer, number
from slimpyomo.data.columns import Floats, as_frame, numeric_column, one_per_row
from slimpyomo.data.dataset import Dataset, Features
from slimpyomo.data.merging import merge_rows
from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.products import link_products
from slimpyomo.models.parts.selection import add_selection

_MOST_LINKS = 2_000_000


class Region(Formulation):
    """The terms of a search for one conjunction. `goal` is "sum", "average" or "reduced cost"."""

    kind = "region"
    methods = ("mip",)

    def __init__(
        self, goal: str, X: Any, weights: Any, max_conditions: int, sizes: tuple[Any, Any] | None, price: float = 0.0
    ) -> None:
        super().__init__()
        frame = X.frame() if isinstance(X, Dataset) else as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
        values = numeric_column(one_per_row(weights, len(frame), "weights"), "weights")
        merged = merge_rows(frame, np.ones(len(frame), np.bool_), values)
        if (other := ((merged.X != 0) & (merged.X != 1)).any(axis=0)).any():
            name = frame.columns[other.argmax()]
            raise InputError(f"Column {name!r} is not a 0/1 condition. Convert it with a Binarizer, or call heavy_set.")
        self.goal, self.features, self.price = goal, tuple(frame.columns), number(price, "price", low=0)
        self.data = Features(self.features, X.sources if isinstance(X, Dataset) else None)
        self.holds, self.weights, self.counts = merged.X == 1, merged.positive, np.bincount(merged.index).astype(float)
        self.longest = min(integer(max_conditions, "max_conditions", low=1), len(self.features))
        self.least, self.most = (0, len(frame)) if sizes is None else _read_sizes(*sizes, len(frame))

    def value(self, rule: Iterable[int]) -> float:
        """Return what is maximized, which for pricing is minus the reduced cost; -inf for a size out of limits."""
        inside = self.holds[:, conditions := list(rule)].all(axis=1)
        total, size = float(self.weights[inside].sum()), float(self.counts[inside].sum())
        if not self.least <= size <= self.most:
            return -math.inf
        if self.goal == "reduced cost":
            return -total - self.price * (1 + len(conditions))
        return total / size if self.goal == "average" else total


def _read_sizes(least: Any, most: Any, rows: int) -> tuple[int, int]:
    def in_rows(size: Any, name: str) -> float:
        if not isinstance(size, Integral) and 0 < number(size, name) <= 1:
            return float(size * rows)
        return integer(size, f"{name} (a number of rows, or a share up to 1.0)", low=1)

    low = 1 if least is None else max(1, math.ceil(in_rows(least, "min_size") - 1e-9))
    high = rows if most is None else min(rows, math.floor(in_rows(most, "max_size") + 1e-9))
    if low > high:
        raise InputError(
            f"No region has at least {low:,} and at most {high:,} rows. Lower min_size, or raise max_size."
        )
    return low, high


def add_conjunction(model: pyo.ConcreteModel, region: Region, pull: Floats | None = None) -> None:
    """Add the selection of conditions, and `inside[u]`, which is 1 exactly when row u meets them all."""
    if (links := int((~region.holds).sum())) > _MOST_LINKS:
        raise InputError(f"This IP would have {links:,} constraints. Use a sample, or heavy_set, which builds no IP.")
    add_selection(model, region.data)
    link_products(model, region.holds, 1, region.longest, pull)
