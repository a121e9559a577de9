r"""The IPs that look for one conjunction (Dash, 2023). Row u stands for n_u equal rows, whose weights add up to c_u.

    pricing       minimize  sum_u c_u inside_u + price * (1 + sum_j selected_j)
    max-sum       maximize  sum_u c_u inside_u                subject to  min_size <= sum_u n_u inside_u <= max_size
    max-average   maximize  average                           subject to  the same, and
                            sum_u c_u inside_u = sum_u n_u share_u,   share_u = average * inside_u

The last product is linearized between the least and the greatest c_u / n_u, so weights may have either sign.
"""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import number, whole_number
from slimpyomo.data.columns import Floats, as_frame, numeric_column, one_per_row
from slimpyomo.data.dataset import Dataset, merge_rows
from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.multilinear import multilinear_terms
from slimpyomo.models.parts.score import BlockRule, finish, weighted_sum

_MOST_LINKS = 2_000_000


class Region(Formulation):
    """The terms of a search for one conjunction. `goal` is "sum", "average" or "reduced cost"."""

    kind = "region"
    methods = ("mip",)

    def __init__(
        self, goal: str, X: Any, weights: Any, max_conditions: int, sizes: tuple[Any, Any] | None, price: float = 0.0
    ) -> None:
        super().__init__(default_intercept=False)
        frame = X.frame() if isinstance(X, Dataset) else as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
        values = numeric_column(one_per_row(weights, len(frame), "weights"), "weights")
        merged = merge_rows(frame, np.ones(len(frame), np.bool_), values)
        if (other := ((merged.X != 0) & (merged.X != 1)).any(axis=0)).any():
            name = frame.columns[other.argmax()]
            raise InputError(f"Column {name!r} is not a 0/1 condition. Cut it with a Binarizer, or call heavy_set.")
        self.goal, self.features, self.price = goal, tuple(frame.columns), number(price, "price", low=0)
        self.holds, self.weights, self.counts = merged.X == 1, merged.positive, np.bincount(merged.index).astype(float)
        self.longest = min(whole_number(max_conditions, "max_conditions", low=1), len(self.features))
        self.least, self.most = (0, len(frame)) if sizes is None else _read_sizes(*sizes, len(frame))

    def loss(self, data: Dataset | None, scores: Floats) -> float:
        """Return the weight of the distinct rows that score above 0. A region has no labels, so needs no data."""
        return float(self.weights[scores > 0].sum())

    def value(self, rule: Iterable[int]) -> float:
        """Return what is maximized, which for pricing is minus the reduced cost; -inf for a size out of limits."""
        inside = self.holds[:, conditions := list(rule)].all(axis=1)
        total, size = self.loss(None, inside), float(self.counts[inside].sum())
        if not self.least <= size <= self.most:
            return -math.inf
        if self.goal == "reduced cost":
            return -total - self.price * (1 + len(conditions))
        return total / size if self.goal == "average" else total


def _read_sizes(least: Any, most: Any, rows: int) -> tuple[int, int]:
    def in_rows(size: Any, name: str) -> float:
        if not isinstance(size, Integral) and 0 < number(size, name) <= 1:
            return float(size * rows)
        return whole_number(size, f"{name} (a number of rows, or a share up to 1.0)", low=1)

    low = 1 if least is None else max(1, math.ceil(in_rows(least, "min_size") - 1e-9))
    high = rows if most is None else min(rows, math.floor(in_rows(most, "max_size") + 1e-9))
    if low > high:
        raise InputError(
            f"No region has at least {low:,} and at most {high:,} rows. Lower min_size, or raise max_size."
        )
    return low, high


def pricing_ip(X: Any, costs: Any, *, price: float = 0.0, max_conditions: int = 5) -> pyo.ConcreteModel:
    """Build the model of the rule with the least reduced cost: its rows' `costs`, plus `price` times its complexity.

    `X` is a table of 0/1 conditions, or a Dataset of them. `costs` has any real number for each row.
    """
    return region_model(Region("reduced cost", X, costs, max_conditions, None, price))


def max_sum_ip(
    X: Any,
    weights: Any,
    *,
    max_conditions: int = 3,
    min_size: float | None = None,
    max_size: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the conjunction whose rows have the greatest total weight. See `heavy_set`.

    `X` is a table of 0/1 conditions, or a Dataset of them. Blocks can read `selected[name]` and `inside[row]`.
    """
    return region_model(Region("sum", X, weights, max_conditions, (min_size, max_size)), constraints)


def max_average_ip(
    X: Any,
    weights: Any,
    *,
    min_size: float,
    max_conditions: int = 3,
    max_size: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the conjunction whose rows have the greatest mean weight. See `max_sum_ip`."""
    return region_model(Region("average", X, weights, max_conditions, (min_size, max_size)), constraints)


def region_model(region: Region, constraints: Iterable[BlockRule] | None = ()) -> pyo.ConcreteModel:
    if (links := int((~region.holds).sum())) > _MOST_LINKS:
        raise InputError(f"This IP would have {links:,} rows. Use a sample, or heavy_set, which builds no IP.")
    model, is_pricing = pyo.ConcreteModel(f"Best conjunction by {region.goal}"), region.goal == "reduced cost"
    multilinear_terms(model, region.holds, region.features, 1, region.longest, -region.weights if is_pricing else None)
    inside = list(model.inside.values())
    total = weighted_sum(region.weights.tolist(), inside)
    if is_pricing:
        model.objective = pyo.Objective(expr=total + region.price * (1 + pyo.quicksum(model.selected.values())))
        return finish(model, region, ())
    model.region_size = pyo.Constraint(expr=(region.least, weighted_sum(region.counts.tolist(), inside), region.most))
    if region.goal == "average":
        low, high = float((region.weights / region.counts).min()), float((region.weights / region.counts).max())
        model.average = pyo.Var(bounds=(low, high))
        model.share = pyo.Var(range(len(inside)), bounds=(min(low, 0), max(high, 0)))
        model.share_is_product = pyo.ConstraintList()
        for share, flag in zip(model.share.values(), inside, strict=True):
            for row in (
                share >= low * flag,
                share <= high * flag,
                share >= model.average - high * (1 - flag),
                share <= model.average - low * (1 - flag),
            ):
                model.share_is_product.add(row)
        model.shares_add_up = pyo.Constraint(expr=total == weighted_sum(region.counts.tolist(), model.share.values()))
    model.objective = pyo.Objective(expr=model.average if region.goal == "average" else total, sense=pyo.maximize)
    return finish(model, region, constraints)
