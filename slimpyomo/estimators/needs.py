"""What a fit's blocks need, read from a trial model on all the proposed lines.

It goes by what the blocks look up and constrain, never by their class, so a function and a class get the same card.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.raw_table import RawTable
from slimpyomo.errors import InputError
from slimpyomo.estimators.problem import Problem
from slimpyomo.estimators.sampling import length_of
from slimpyomo.linear.reach import reachable_from
from slimpyomo.models.parts.expressions import nodes_of
from slimpyomo.models.parts.formulation import ALL_BLOCKS
from slimpyomo.models.parts.intercept import tie_to_the_risks
from slimpyomo.models.parts.lazy import is_lazy


class Needs(NamedTuple):
    absent: tuple[str, ...] = ()  # columns and lines that are named, but were not proposed
    groups: tuple[str, ...] = ()  # columns that are read by row, and so stay off the card
    singled_out: frozenset[str] = frozenset()  # columns that a constraint or a cost treats apart from others
    weighs_all_columns: bool = False  # whether one spans them all, as a budget does
    most_points: int = 0  # of a usual line if the scale has to be fixed, and else 0
    limits_columns: bool = False  # whether a constraint caps how many are on the card

    @property
    def kept(self) -> list[str]:
        """The names that the proposal may not drop, nor drop another for being the same."""
        return [*self.absent, *sorted(self.singled_out - set(self.groups))]


def needs_of(problem: Problem, is_textbook: bool) -> Needs:
    """The terms must give the model a fixed scale, if it can have one, so that no block is refused for want of it."""
    model = problem.model("trial")
    table, columns = model.data.table, set(model.SOURCES)
    _refuse_unread_data(problem, table)
    spans = list(filter(None, _columns_by_component(model)))
    points = problem.terms.get("points")
    named = [model.data.features_of(name) for name in points] if isinstance(points, Mapping) else []
    apart = [span for span in spans if span != columns] + [{model.data.sources[j] for j in js} for js in named]
    return Needs(
        tuple(dict.fromkeys(table.requests.absent)),
        tuple(name for name in table.requests.by_row if isinstance(name, str)),
        frozenset().union(*apart),
        columns in spans,
        _most_points(model) if is_textbook or _needs_a_fixed_scale(model) else 0,
        _limits_columns(model),
    )


def _limits_columns(model: pyo.ConcreteModel) -> bool:
    asked = set(map(id, model.asked.values()))
    constraints = model.component_data_objects(pyo.Constraint, active=True)
    added = (one for one in constraints if one.has_ub() and not model.formulation.is_as_built(one))
    return any(asked <= set(map(id, nodes_of(one.expr))) for one in added)


def _columns_by_component(model: pyo.ConcreteModel) -> Iterator[set[str]]:
    """Yield the columns in each component of a block, and those of the variables that blocks have bounded.

    A constraint that holds the intercept is about a total, and singles out nothing.
    """
    formulation, sources = model.formulation, model.data.sources
    column_of = pyo.ComponentMap((variable, column) for column, variable in model.asked.items())
    points = model.component("points")
    for by_line in ({} if points is None else points, model.selected, model.used):
        column_of.update((variable, sources[line]) for line, variable in by_line.items())
    kinds = (pyo.Constraint, pyo.LogicalConstraint, pyo.Expression)
    for component in model.component_objects(kinds, active=True, descend_into=ALL_BLOCKS):
        parts = [part for part in component.values() if not formulation.is_as_built(part)]
        nodes = {id(node): node for part in parts for node in nodes_of(part.expr)}
        if id(model.component("intercept")) not in nodes:
            yield {column_of[node] for node in nodes.values() if node in column_of}
    built = formulation.built_bounds
    yield {column for v, column in column_of.items() if v.fixed or (v in built and v.bounds != built[v])}


def _needs_a_fixed_scale(model: pyo.ConcreteModel) -> bool:
    formulation = model.formulation
    if not formulation.gives_one_risk:
        return False
    reads_risks = any(is_lazy(block) and block.reads_risks for block in model.block_data_objects(active=True))
    return bool(formulation.is_scale_needed or reads_risks or formulation.edited_core() or tie_to_the_risks(model))


def _most_points(model: pyo.ConcreteModel) -> int:
    ranges = np.array([model.formulation.built_bounds[points] for points in model.points.values()])
    return max(1, round(np.median(np.abs(ranges).max(axis=1))))


def _refuse_unread_data(problem: Problem, table: RawTable) -> None:
    """Data that a block holds, but does not pass to the table, would be taken for what it is not."""
    read, rows = [*table.requests.by_row, *table.requests.cases], len(table.frame)
    is_a_resample = table.part is not None and table.part.of == rows  # in a fold, such data fails by its length

    def is_unread(thing: Any) -> bool:
        return not any(thing is other for other in read)

    for block in problem.blocks:
        groups, row = getattr(block, "groups", None), getattr(block, "row", None)
        raw = [row, groups] if isinstance(groups, str) or table.part else [row]
        if any(one is not None and is_unread(one) for one in raw):
            raise InputError(
                f"{type(block).__name__} has raw data in its field `groups` or `row`, which it does not look up. "
                "Read it with m.data.by_row(self.groups), or m.data.case(self.row)."
            )
        if is_a_resample and any(length_of(one) == rows and is_unread(one) for one in reachable_from(block)):
            raise InputError(
                "A block holds data for each row of the table, which would not follow the rows into a resample. "
                "Read it with m.data.by_row, and let the block hold no other table."
            )
