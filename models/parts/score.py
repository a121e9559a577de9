"""The components that every score formulation shares, so that one block works on all of them."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import Domain
from slimpyomo.models.parts.formulation import Formulation

BlockRule = Callable[[Any], Any]


def score_model(name: str, data: Dataset, domains: Mapping[str, Domain], intercept: Domain | None) -> pyo.ConcreteModel:
    """Build the points, the indicators of their use, linked both ways, and the intercept: real if it has no domain."""
    model = pyo.ConcreteModel(name)
    model.data = data
    add_selection(model, data)
    model.points = pyo.Var(model.FEATURES, within=pyo.Integers, bounds={j: domains[j][:2] for j in data.features})
    model.intercept = pyo.Var() if intercept is None else pyo.Var(within=pyo.Integers, bounds=intercept[:2])
    model.loss = pyo.Var(within=pyo.NonNegativeReals)
    model.above_zero = pyo.Var(model.FEATURES, within=pyo.Binary)
    model.below_zero = pyo.Var(model.FEATURES, within=pyo.Binary)

    model.above_zero_means_positive = pyo.Block(
        model.FEATURES, rule=lambda block, j: _step(block, model.points[j], model.above_zero[j], 0, 1)
    )
    model.below_zero_means_negative = pyo.Block(
        model.FEATURES, rule=lambda block, j: _step(block, model.points[j], 1 - model.below_zero[j], -1, 0)
    )

    @model.Constraint(model.FEATURES)
    def selected_means_nonzero(m: Any, j: str) -> Any:
        return m.selected[j] == m.above_zero[j] + m.below_zero[j]

    gaps = [(model.points[j], gap) for j in model.FEATURES for gap in domains[j].gaps]
    gaps += [(model.intercept, gap) for gap in (intercept.gaps if intercept else ())]

    @model.Block(range(len(gaps)))
    def value_skips_gap(block: Any, k: int) -> None:
        variable, (below, above) = gaps[k]
        block.past = pyo.Var(within=pyo.Binary)
        _step(block, variable, block.past, below, above)

    return model


def add_selection(model: pyo.ConcreteModel, data: Dataset) -> None:
    """Add what blocks about features read: `selected`, its Boolean twin `used`, `asked` and `size`."""
    lines: dict[str, list[str]] = {}
    for feature, source in data.sources.items():
        lines.setdefault(source, []).append(feature)
    model.FEATURES = pyo.Set(initialize=data.features)
    model.SOURCES = pyo.Set(initialize=list(lines))
    model.selected = pyo.Var(model.FEATURES, within=pyo.Binary)
    model.asked = pyo.Var(model.SOURCES, within=pyo.Binary)
    model.size = pyo.Var(within=pyo.Integers, bounds=(0, len(data.features)))
    model.used = pyo.BooleanVar(model.FEATURES)
    for j in model.FEATURES:
        model.used[j].associate_binary_var(model.selected[j])

    @model.Constraint()
    def size_counts_the_selected(m: Any) -> Any:
        return m.size == pyo.quicksum(m.selected.values())

    @model.Constraint(model.FEATURES)
    def selecting_asks_the_source(m: Any, j: str) -> Any:
        return m.selected[j] <= m.asked[data.sources[j]]

    @model.Constraint(model.SOURCES)
    def asking_needs_a_selection(m: Any, source: str) -> Any:
        return m.asked[source] <= pyo.quicksum(m.selected[j] for j in lines[source])


def _step(block: Any, variable: Any, switch: Any, below: int, above: int) -> None:
    """Hold the variable at `above` or more when the switch is 1, and at `below` or less when it is 0."""
    low, high = min(variable.lb, below), max(variable.ub, above)
    block.when_on = pyo.Constraint(expr=variable >= low + (above - low) * switch)
    block.when_off = pyo.Constraint(expr=variable <= below + (high - below) * switch)


def weighted_sum(coefficients: Iterable[float], variables: Iterable[Any]) -> LinearExpression:
    """Build a long linear sum quickly, without its zero terms."""
    terms = zip(coefficients, variables, strict=True)
    return LinearExpression([MonomialTermExpression((float(c), v)) for c, v in terms if c])


def score_of(model: pyo.ConcreteModel, row: Floats) -> LinearExpression:
    """Return total + intercept for a row of feature values."""
    return weighted_sum([*row.tolist(), 1.0], [*model.points.values(), model.intercept])


def finish(
    model: pyo.ConcreteModel, formulation: Formulation, constraints: Iterable[BlockRule] | None
) -> pyo.ConcreteModel:
    """Record the model's core, and attach the user's blocks."""
    model.formulation = formulation
    formulation.record(model)
    for component in model.component_objects((pyo.Constraint, pyo.Block)):
        component._rule = None  # it has done its work, and a local function would keep the model from pickling
    return attach(model, constraints)


def attach(model: pyo.ConcreteModel, constraints: Iterable[BlockRule] | None) -> pyo.ConcreteModel:
    """Add each rule as a block named after it."""
    for rule in [constraints] if callable(constraints) else constraints or ():
        if isinstance(rule, type) or not callable(rule) or isinstance(rule, pyo.Component):
            raise InputError(f"{rule!r} is not a block rule. List things like MaxSize(5), or functions of a block.")
        block = pyo.Block()
        model.add_component(_free_name(model, rule), block)
        built = rule(block)
        if isinstance(built, pyo.Block) and built.parent_block() is None:
            block.transfer_attributes_from(built)
    return model


def _free_name(model: pyo.ConcreteModel, rule: BlockRule) -> str:
    while isinstance(rule, partial):
        rule = rule.func
    name = getattr(rule, "__name__", type(rule).__name__).replace("<lambda>", "rule")
    stem = name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    repeat = 1
    while hasattr(model, name):
        repeat += 1
        name = f"{stem}_{repeat}"
    return name
