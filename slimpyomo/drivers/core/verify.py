"""The last step: check the best card against the data and the Pyomo model, and only then build the result."""

import math
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression

from slimpyomo.cards.bands import count_totals
from slimpyomo.drivers.result import AddedCut, Result, relative_gap
from slimpyomo.drivers.scores.search import Search
from slimpyomo.drivers.scores.snapshot import Snapshot
from slimpyomo.errors import VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import Row

_TOLERANCE = 1e-7


def certify(search: Search) -> Result:
    snapshot, best = search.snapshot, search.best
    assert best is not None
    data, card = snapshot.data, snapshot.card(best.values[snapshot.card_columns])
    totals = replace(card, cuts={}).total(pd.DataFrame(data.merged.X, columns=list(data.features), copy=False))
    loss = snapshot.formulation.loss_at(data, totals + card.intercept, card.scale)
    values = best.values.copy()
    values[snapshot.layout.intercept] = card.intercept
    snapshot.load(values)
    objective = float(pyo.value(snapshot.objective))
    stated_loss = pyo.value(snapshot.source.model.loss)
    require(math.isclose(loss, stated_loss, rel_tol=1e-12, abs_tol=1e-12) or not snapshot.loss_is_true, "the loss")
    require(math.isclose(objective, best.objective, rel_tol=1e-10, abs_tol=1e-12), "the objective")
    _check_model(snapshot)

    bound = min(search.bound, objective)
    gap = relative_gap(objective, bound)
    status = search.clock.status
    if gap <= search.settings.gap and not search.is_tie_open:
        status, search.searched = "optimal", 1.0
    search.report(always=True)
    columns = zip(data.features, data.merged.X.T, strict=True)
    numeric = tuple(name for name, values in columns if name in card.points and not np.isin(values, (0, 1)).all())
    least_loss, least_size = _meaning_of(search, bound, loss)
    return Result(
        scorecard=replace(card, bands=count_totals(data, totals, -card.intercept), numeric=numeric),
        status=status,
        loss=loss,
        objective=objective,
        lower_bound=bound,
        gap=gap,
        least_loss=least_loss,
        least_size=least_size,
        notes=tuple(snapshot.formulation.remarks(data, totals + card.intercept)),
        route=" > ".join(["start", *search.steps, "verify"]),
        seconds=search.clock.elapsed,
        blocks=tuple(snapshot.blocks),
        trace=tuple(search.trace),
        cuts=_added_cuts(search),
    )


def _meaning_of(search: Search, bound: float, loss: float) -> tuple[float, int]:
    """Return the least loss of any card, and the least size of any whose loss is at most this.

    Each is the bound, less the most that all the other terms of the objective can add.
    """
    snapshot, layout = search.snapshot, search.snapshot.layout
    box = np.hstack([search.root, snapshot.box[:, snapshot.width :]])
    most = np.zeros(len(snapshot.cost))
    priced = np.flatnonzero(snapshot.cost)
    most[priced] = (snapshot.cost[priced] * box[:, priced]).max(axis=0)
    most[layout.loss] = 0.0
    spare, weight, price = bound - snapshot.offset - most.sum(), snapshot.cost[layout.loss], snapshot.cost[layout.size]
    least_loss = max(0.0, spare / weight) if weight > 0 and snapshot.loss_is_true else 0.0
    if step := snapshot.formulation.loss_step(snapshot.data):
        least_loss = step * math.ceil(least_loss / step - 1e-7)
    sizes = (spare + most[layout.size] - weight * loss - 1e-12) / price if price > 0 else 0.0
    if search.is_smallest and search.best is not None and set(priced) <= {layout.loss, layout.size} and price >= 0:
        sizes = search.best.values[layout.size]
    return min(float(least_loss), loss), math.ceil(max(search.root[0, layout.size], sizes))


def _check_model(snapshot: Snapshot) -> None:
    """Evaluate Pyomo's own expressions, so that a fault in the snapshot cannot hide."""
    for variable in snapshot.variables:
        require(is_within(variable.value, *variable.bounds), variable)
    for row in snapshot.source.model.component_data_objects(pyo.Constraint, active=True):
        if row is not snapshot.nonlinear_loss:  # it can overflow, and the loss is checked against the data
            low, body, high = row.to_bounded_expression(evaluate_bounds=True)
            require(is_within(value_of(body), low, high), row)
    for statement in snapshot.source.original.component_data_objects(pyo.LogicalConstraint, active=True):
        require(pyo.value(statement.expr, exception=False) is not False, statement)


def value_of(body: Any) -> float:
    """Evaluate an expression; a plain sum of terms directly, which is ten times as fast as Pyomo's walker."""
    if type(body) is LinearExpression:
        with suppress(AttributeError, TypeError):
            return float(sum([c * variable.value for c, variable in map(attrgetter("args"), body.args)]))
    return float(pyo.value(body))


def is_within(value: float, low: float | None, high: float | None) -> bool:
    return (low is None or value >= low - _TOLERANCE * max(1, abs(low))) and (
        high is None or value <= high + _TOLERANCE * max(1, abs(high))
    )


def require(holds: bool, what: Any) -> None:
    if not holds:
        raise VerificationError(
            f"The best card failed the final check on {what}, so there is no result. "
            "Make sure that nothing edits the model during the solve, and rescale very large coefficients."
        )


def _added_cuts(search: Search) -> tuple[AddedCut, ...]:
    cuts: list[tuple[str, Floats | None, Row]] = [("loss", at, cut) for at, cut in search.loss_cuts]
    cuts += [("lazy", None, cut) for cut in search.judge.lazy_cuts]
    names = np.array([variable.name for variable in search.snapshot.variables] if cuts else [], dtype=object)
    return tuple(
        AddedCut(
            kind,
            dict(zip(names[cut.columns], cut.coefficients.tolist(), strict=True)),
            cut.lower,
            None if at is None else tuple(at.tolist()),
        )
        for kind, at, cut in cuts
    )
