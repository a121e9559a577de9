"""Reading a model into a snapshot, and refusing the edits that would void a proof."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentSet
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.gdp import Disjunct
from pyomo.repn import generate_standard_repn
from scipy import sparse

from slimpyomo.drivers.core.linearize import Linearized
from slimpyomo.drivers.scores.snapshot import Flagged, Snapshot
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.models.parts.formulation import ALL_BLOCKS, formulation_of
from slimpyomo.models.parts.indicators import Indicators, indicators_of
from slimpyomo.models.parts.intercept import cover_block_rows, refuse_ties_to_free_intercept
from slimpyomo.models.parts.lazy import LazyConstraint


def read_model(original: pyo.ConcreteModel) -> Snapshot:
    _refuse_widening(original)
    refuse_conditional_hooks(original)
    refuse_ties_to_free_intercept(original)
    cover_block_rows(original)
    source = Linearized(original)
    model, formulation = source.model, formulation_of(source.model)
    edited = ComponentSet(formulation.edited_core())
    indicators = [block for block in indicators_of(model) if not any(row.parent_block() is block for row in edited)]
    exact_loss = model.component("loss_is_logistic")
    exact_loss = exact_loss if exact_loss is not None and formulation.is_as_built(exact_loss) else None

    rows, owners = [], []
    for row in model.component_data_objects(pyo.Constraint, active=True):
        is_core = row in formulation.core and row not in edited
        if is_core and (row is exact_loss or any(row.parent_block() is block for block in indicators)):
            continue
        form = linear_form(row.body, row)
        low, high = sides_of(row, form.constant)
        if row not in formulation.core:
            refuse_floor_on_loss(form, low, high, model.loss, row.name)
        rows.append((form.linear_vars, form.linear_coefs, low, high))
        owners.append(None if is_core else source.owner(row))
    objective = total_objective(model)
    form = linear_form(objective, "The objective")

    declared = map(source.twin, original.component_data_objects(pyo.Var, active=True, descend_into=ALL_BLOCKS))
    columns = _Columns(source, chain(declared, form.linear_vars, *(row[0] for row in rows)), indicators)
    cost, layout = np.zeros(len(columns.variables)), _layout(model)
    cost[columns.of(form.linear_vars)] = form.linear_coefs
    if cost[layout.loss] < 0:
        raise InputError("The objective rewards a larger loss, which has no bound to prove. Minimize it instead.")
    matrix, sides = stack_rows([(columns.of(row[0]), *row[1:]) for row in rows], len(cost))
    box, integer = _box(source, columns), np.array([v.is_integer() for v in columns.variables])
    if formulation.is_scale_free:  # each card's is fitted, so the search sees none
        box[:, layout.intercept] = 0.0
    box[:, integer] = np.ceil(box[0, integer] - 1e-9), np.floor(box[1, integer] + 1e-9)
    flagged = Flagged(
        np.concatenate([np.zeros(0, np.int64), *(block.rows for block in indicators)]),
        np.repeat([block.threshold for block in indicators], [len(block.rows) for block in indicators]),
    )
    counter = model.component("loss_counts_mistakes")
    counts_truly = counter is not None and counter not in edited and len(indicators) == len(indicators_of(model))
    plain_objective = cost[layout.loss] == 1 and not cost[len(cost) - len(flagged.row) :].any()
    return Snapshot(
        source=source,
        formulation=formulation,
        data=model.data,
        variables=columns.variables,
        column_of=columns.index,
        layout=layout,
        box=box,
        integer=integer,
        cost=cost,
        offset=float(form.constant),
        objective=objective,
        matrix=matrix,
        sides=sides,
        owners=owners,
        lazy=[(source.owner(block), block) for block in active_blocks(original) if isinstance(block, LazyConstraint)],
        flagged=flagged,
        nonlinear_loss=exact_loss,
        loss_is_true=formulation.kind == "risk" or counts_truly,
        is_standard=plain_objective and not edited,
    )


class _Columns:
    """Numbers the variables: first those that kernels expect in fixed places, and the indicators last."""

    def __init__(self, source: Linearized, others: Iterable[Any], indicators: list[Indicators]) -> None:
        m = source.model
        fixed = (m.points, m.intercept, m.selected, m.size, m.loss, m.asked)
        last = {id(variable): variable for block in indicators for variable in block.on.values()}
        first = {id(v): v for v in chain(*(component.values() for component in fixed), others) if id(v) not in last}
        self.variables = [*first.values(), *last.values()]
        self.index = pyo.ComponentMap((variable, column) for column, variable in enumerate(self.variables))
        if m is not source.original:
            for variable in source.original.component_data_objects(pyo.Var, descend_into=ALL_BLOCKS):
                if source.twin(variable) in self.index:
                    self.index[variable] = self.index[source.twin(variable)]

    def of(self, variables: Iterable[Any]) -> list[int]:
        return [self.index[variable] for variable in variables]


def _layout(model: pyo.ConcreteModel) -> Layout:
    count, sources = len(model.FEATURES), {source: s for s, source in enumerate(model.SOURCES)}
    source_of = np.array([sources[model.data.sources[j]] for j in model.FEATURES], np.int64)
    columns = count, count + 1, 2 * count + 1, 2 * count + 2, 2 * count + 3
    return Layout(*columns, source_of, len(sources), len(sources), np.full(count, -1, np.int64))


def linear_form(expression: Any, where: Any) -> Any:
    """Return Pyomo's standard form of an expression that has to be linear."""
    try:
        form = generate_standard_repn(expression, quadratic=False)
    except ValueError as error:
        raise InputError(f"{where} cannot be evaluated ({error}). Give every parameter a value.") from error
    if not form.is_linear():
        raise InputError(f"{where} is not linear. Use binary variables, Pyomo logic or a LazyConstraint instead.")
    if not np.isfinite(form.constant + sum(form.linear_coefs)):
        raise InputError(f"{where} has a coefficient that is not a finite number. Check the values that went into it.")
    return form


def sides_of(row: Any, constant: float) -> tuple[float, float]:
    low, high = row.lb, row.ub
    return (-np.inf if low is None else low - constant, np.inf if high is None else high - constant)


def stack_rows(rows: list[tuple[Any, Any, float, float]], width: int) -> tuple[sparse.csr_array, Floats]:
    """Turn (columns, coefficients, low, high) rows into a matrix and its sides."""
    start = np.cumsum([0, *(len(row[0]) for row in rows)])
    columns = np.array([column for row in rows for column in row[0]], np.int64)
    values = np.array([value for row in rows for value in row[1]], np.float64)
    sides = np.array([row[2:] for row in rows], np.float64).reshape(-1, 2).T
    return sparse.csr_array((values, columns, start), shape=(len(rows), width)), sides


def refuse_floor_on_loss(form: Any, low: float, high: float, loss: Any, where: str) -> None:
    """`loss` is only held above the true loss, so a row could be met by overstating it."""
    for variable, coefficient in zip(form.linear_vars, form.linear_coefs, strict=True):
        if variable is loss and (low > -np.inf if coefficient > 0 else high < np.inf):
            raise InputError(f"{where} bounds the loss from below. A block may bound it from above only.")


def _box(source: Linearized, columns: _Columns) -> Floats:
    box = np.array([range_of(variable) for variable in columns.variables], np.float64).T.copy()
    for boolean, binary in source.booleans():
        if boolean.fixed and binary in columns.index:
            column = columns.index[binary]
            box[:, column] = (
                max(box[0, column], bool(boolean.value)),
                min(box[1, column], bool(boolean.value)),
            )
    return box


def range_of(variable: Any) -> tuple[float, float]:
    low, high = sides_of(variable, 0)
    if not variable.is_integer() and not variable.is_continuous():
        raise InputError(f"{variable.name} has a domain that is neither whole nor real numbers. Use one of those.")
    if not variable.fixed:
        return low, high
    if variable.value is None:
        raise InputError(f"{variable.name} is fixed without a value. Fix it at one, or unfix it.")
    if variable.is_integer() and variable.value != round(variable.value):
        raise InputError(f"{variable.name} is fixed at {variable.value}. Fix it at a whole number.")
    return max(low, variable.value), min(high, variable.value)


def _refuse_widening(model: pyo.ConcreteModel) -> None:
    built_bounds = formulation_of(model).built_bounds
    if model.loss.fixed or (model.loss.lb or 0) > 0:
        raise InputError("The loss is fixed, or bounded from below. It may be bounded from above only.")
    for variable, (built_low, built_high) in built_bounds.items():
        if built_high is None:  # a loss, or a free intercept
            continue
        low, high = (variable.value,) * 2 if variable.fixed and variable.value is not None else sides_of(variable, 0)
        if low < built_low or high > built_high or not variable.is_integer():
            raise InputError(
                f"{variable.name} was built for whole numbers from {built_low} to {built_high}, and rows rely on "
                "that. Its range can only be tightened: to widen it, rebuild the model."
            )


def active_blocks(model: Any) -> Iterator[Any]:
    return model.block_data_objects(active=True, descend_into=pyo.Block)


def refuse_conditional_hooks(model: pyo.ConcreteModel) -> None:
    for disjunct in model.component_data_objects(Disjunct, active=True, descend_into=ALL_BLOCKS):
        for block in [disjunct, *disjunct.component_data_objects(pyo.Block, active=True)]:
            if isinstance(block, LazyConstraint) or isinstance(block.component("cost"), pyo.Expression):
                raise InputError(f"{disjunct.name} holds a cost or a LazyConstraint. Move it out of the disjunct.")


def total_objective(model: pyo.ConcreteModel) -> Any:
    """Return the active objective as one to minimize, plus the cost of every active block."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise InputError(f"The model has {len(objectives)} active objectives. Leave exactly one active.")
    total = objectives[0].expr if objectives[0].is_minimizing() else -objectives[0].expr
    for block in active_blocks(model):
        cost = getattr(block, "cost", None)
        if cost is None or block is model:
            continue
        if not isinstance(cost, pyo.Expression) or cost.is_indexed():
            raise InputError(f"{block.name}.cost must be a scalar pyo.Expression. Wrap it in one, or rename it.")
        least, _ = compute_bounds_on_expr(linear_form(cost.expr, cost).to_expression())
        if least is None or least < 0:
            raise InputError(
                f"{cost.name} could be negative. Bound its variables, or add a constant, so that it cannot."
            )
        total = total + cost.expr
    return total
