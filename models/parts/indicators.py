"""Binary variables that say on which side of a threshold each row's score falls."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import NDArray
from pyomo.core.base.block import ScalarBlock
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.domains import total_ranges
from slimpyomo.models.parts.formulation import fixed_scale, formulation_of

MOST_ROWS = 200_000  # each gets a variable and two constraints
_MOST_ROWS_TO_LINK = 10_000


class Indicators(ScalarBlock):
    """`on[u]` is 1 exactly when total + intercept > `threshold`, for each distinct row u of `rows`.

    The two big-M constraints say so exactly where a row holds integers. Elsewhere they leave a score on the
    threshold free, and `solve` settles it from the card.
    """

    def __init__(self, rows: NDArray[np.int64], threshold: float, doc: str) -> None:
        super().__init__(doc=doc)
        self.rows, self.threshold = rows, threshold

    def build(self) -> None:
        self.on = pyo.Var(
            self.rows.tolist(), within=pyo.Binary, doc="Whether a distinct row's score is above the threshold."
        )
        self.on_only_above = pyo.Constraint(pyo.Any, doc="An indicator is 1 only if its score is above the threshold.")
        self.off_only_below = pyo.Constraint(
            pyo.Any, doc="An indicator is 0 only if its score is not above the threshold."
        )
        self.link(operator.setitem)

    def link(self, write: Callable[[Any, int, Any], None]) -> None:
        """Write the big-M constraints for the ranges that the model was built with.

        They take most of the time to build, and only other solvers need them: `solve` derives its own, and checks the
        indicators against the data. So a trial model does without them, and so does a tall one within a fit.
        """
        m = self.model()
        if _purpose(m) == "trial" or (_purpose(m) == "fit" and len(self.rows) > _MOST_ROWS_TO_LINK):
            return
        variables = [*m.points.values(), m.intercept]
        is_built = hasattr(m, "formulation")
        ranges = [m.formulation.built_bounds[variable] if is_built else variable.bounds for variable in variables]
        X = np.column_stack([m.data.merged.X[self.rows], np.ones(len(self.rows))])
        least, greatest = total_ranges(X, ranges)
        below, above = sides_of_threshold(X, self.threshold)
        steps_up, steps_down = np.maximum(above - least, 0), np.maximum(greatest - below, 0)
        numbers = np.column_stack([below, above, steps_up, steps_down]).tolist()
        terms = np.empty(X.shape, dtype=object)
        for j, variable in enumerate(variables):  # rows share their terms, which saves most of the time
            values, place = np.unique(X[:, j], return_inverse=True)
            terms[:, j] = _objects([_term(value, variable) for value in values.tolist()])[place]
        with paused_collector:
            for k, (u, (off, on, step_up, step_down)) in enumerate(zip(self.rows.tolist(), numbers, strict=True)):
                score, flag = terms[k, X[k] != 0].tolist(), self.on[u]
                write(self.on_only_above, u, (on - step_up, LinearExpression([*score, _term(-step_up, flag)]), None))
                write(self.off_only_below, u, (None, LinearExpression([*score, _term(-step_down, flag)]), off))

    def rewrite(self, constraints: Any, u: int, relation: Any) -> None:
        """Replace a constraint of the core. One that the user has rewritten or removed stays so."""
        core = self.model().formulation.core
        if u in constraints and constraints[u].expr is core.get(constraints[u]):
            constraints[u] = relation
            core[constraints[u]] = constraints[u].expr


def _purpose(model: pyo.ConcreteModel) -> str:
    return "user" if model.data.table is None else model.data.table.purpose


def _term(coefficient: float, variable: Any) -> MonomialTermExpression:
    return MonomialTermExpression((coefficient, variable))


def _objects(items: list[Any]) -> NDArray[Any]:
    """Put Pyomo objects in an array without NumPy looking inside them."""
    return np.fromiter(items, dtype=object, count=len(items))


def sides_of_threshold(X: Floats, threshold: float | Floats) -> tuple[Floats, Floats]:
    """Return, for each row, the highest score that is not above the threshold, and the lowest that may be."""
    is_integer = (np.floor(X) == X).all(axis=1)
    return np.where(is_integer, np.floor(threshold), threshold), np.where(
        is_integer, np.floor(threshold) + 1, threshold
    )


def add_indicators(
    model: pyo.ConcreteModel, name: str, rows: NDArray[np.int64], threshold: float, doc: str
) -> Indicators:
    if len(rows) > MOST_ROWS and _purpose(model) != "trial":
        raise InputError(
            f"The data has {len(rows):,} distinct rows, and a model that counts predictions takes {MOST_ROWS:,}. "
            "Use a sample or fewer features, or a risk score without rate limits."
        )
    block = Indicators(rows, threshold, doc)
    model.add_component(name, block)
    block.build()
    return block


def indicators_of(model: pyo.ConcreteModel) -> list[Indicators]:
    return [b for b in model.component_objects(pyo.Block, descend_into=False) if isinstance(b, Indicators)]


def widen_intercept(model: pyo.ConcreteModel, low: float, high: float) -> None:
    """Extend a default range to [low, high], and the big-M values with it. A bound that the user set stays."""
    formulation = formulation_of(model)
    built_low, built_high = formulation.built_bounds[model.intercept]
    if not formulation.default_intercept or (built_low <= low and high <= built_high):
        return
    wide_low, wide_high = min(built_low, math.floor(low)), max(built_high, math.ceil(high))
    if model.intercept.lb == built_low:
        model.intercept.setlb(wide_low)
    if model.intercept.ub == built_high:
        model.intercept.setub(wide_high)
    formulation.built_bounds[model.intercept] = (wide_low, wide_high)
    for block in indicators_of(model):
        block.link(block.rewrite)


def predictions(block: Any, threshold: float = 0.5) -> NDArray[Any]:
    """Give a block the card's predictions on the training rows, as variables.

    Equal rows share one variable, and all blocks share the variables of one threshold.

    Parameters
    ----------
    block : Block
        The block that is being filled.
    threshold : float
        For a risk score, the risk above which a row counts as positive.

    Returns
    -------
    array of Var
        A binary for each original row: 1 exactly when the card predicts positive. It is a NumPy array, so masks work:
        ``sum(predictions(block)[data.y])`` counts true positives.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> def hundred_beds(block):
    ...     block.capacity = pyo.Constraint(expr=sum(sp.predictions(block)) <= 100)
    >>> score = sp.SLIMClassifier(2, constraints=[hundred_beds]).fit(X, y > 140)
    >>> print(score.predict(X).sum() <= 100)
    True
    """
    model = block.model()
    formulation = formulation_of(model)
    if formulation.kind == "region":
        raise InputError(f"The block {block.name!r} counts predictions, but a heavy set has no labels. Use `inside`.")
    if formulation.kind == "total":
        raise InputError(f"The block {block.name!r} counts predictions, but this score makes none. Leave it out.")
    scale = fixed_scale(block)
    if not 0 < number(threshold, "threshold") < 1:
        raise InputError(f"threshold must lie strictly between 0 and 1, not {threshold!r}.")
    if threshold != 0.5 and not formulation.gives_risks:
        raise InputError("Only a risk score has a risk to set a threshold on. Leave threshold at 0.5.")
    if formulation.kind == "rules":
        return model.formulation.predictions(model)
    score = round(math.log(threshold / (1 - threshold)) / scale, 12) + 0.0
    merged, existing = model.data.merged, indicators_of(model)
    found = next((b for b in existing if b.threshold == score and len(b.rows) == len(merged.X)), None)
    if found is None:
        totals = total_ranges(merged.X, [formulation.built_bounds[p] for p in model.points.values()])
        widen_intercept(model, math.floor(score - totals.max()), math.floor(score - totals.min()) + 1)
        doc = f"Which rows score above {score:g}, and so count as flagged."
        found = add_indicators(model, f"flagged_{len(existing) + 1}", np.arange(len(merged.X)), score, doc)
        formulation.record(found)
    return _objects(list(found.on.values()))[merged.index]
