r"""The part of a master problem that depends on its candidate rules: `model.pool`.

Distinct rows that every candidate treats alike form a cell c. With a_ck = 1 if rule k covers cell c:

    covered_c <= sum_k a_ck chosen_k
    covered_c >= chosen_k                 for each k with a_ck = 1

The second constraint is left out where only the loss reads `covered_c`, and gains from it.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.expressions import weighted_sum

Rule = tuple[int, ...]  # the positions of its conditions among the features, in rising order


def state_rules(model: pyo.ConcreteModel, rules: Sequence[Rule]) -> None:
    """Make these the model's candidate rules, in place of any others."""
    features = model.data.features
    pool = _renew(model, "pool", doc="The candidate rules, and all that depends on them.")
    pool.rules = list(rules)
    pool.conditions = [tuple(features[j] for j in rule) for rule in rules]
    pool.chosen = pyo.Var(range(len(rules)), within=pyo.Binary, doc="Whether a candidate rule is in the rule set.")
    with paused_collector:
        _count_rules(model, pool)
    model.formulation.record(pool)
    state_coverage(model)


def state_coverage(model: pyo.ConcreteModel) -> None:
    """Write the constraints that tie the loss, and any variables by row, to the candidates."""
    cells = _renew(model.pool, "cells", doc="The groups of rows that every candidate rule treats alike.")
    with paused_collector:
        _cover_rows(model, cells)
    model.formulation.record(cells)


def refuse_additions(block: Any) -> None:
    """Raise if a user has added to a part of the pool that is about to be rewritten, or edited its constraints."""
    formulation = block.model().formulation
    for component in block.component_objects(descend_into=True):
        for part in component.values() if component.is_indexed() else [component]:
            if not (formulation.is_as_built(part) or part in formulation.built_bounds or _is_cells(part)):
                raise InputError(
                    f"{part.name} was added, changed or switched off, but {block.name} is rewritten as rules and "
                    "predictions are added. Put your own components on the model, or in a block of their own."
                )


def _is_cells(block: Any) -> bool:
    return block.ctype is pyo.Block and block is block.model().pool.component("cells") and block.active


def _renew(parent: Any, name: str, doc: str) -> Any:
    if (old := parent.component(name)) is not None:
        refuse_additions(old)
        parent.model().formulation.forget(old)
        parent.del_component(old)
    parent.add_component(name, pyo.Block(doc=doc))
    return parent.component(name)


def _count_rules(model: pyo.ConcreteModel, pool: Any) -> None:
    chosen, lengths = list(pool.chosen.values()), [len(rule) for rule in pool.rules]
    pool.counts = pyo.ConstraintList(doc="The rule count, the complexity and the longest follow the chosen rules.")
    pool.counts.add(model.rule_count == weighted_sum([1] * len(chosen), chosen))
    pool.counts.add(model.complexity == weighted_sum([1 + length for length in lengths], chosen))
    users: dict[str, list[Any]] = {feature: [] for feature in model.FEATURES}
    for variable, conditions in zip(chosen, pool.conditions, strict=True):
        pool.counts.add(model.longest >= len(conditions) * variable)
        for feature in conditions:
            users[feature].append(variable)
    pool.selection = pyo.ConstraintList(doc="A feature is selected exactly when a chosen rule has it.")
    for feature, variables in users.items():
        pool.selection.add(model.selected[feature] <= weighted_sum([1] * len(variables), variables))
        for variable in variables:
            pool.selection.add(model.selected[feature] >= variable)
    pool.no_rule_absorbs_another = pyo.ConstraintList(doc="No chosen rule has all the conditions of another.")
    variable_of = dict(zip(pool.rules, chosen, strict=True))
    for rule, variable in variable_of.items():
        parts: Any = (part for length in range(1, len(rule)) for part in combinations(rule, length))
        if 2 ** len(rule) > len(chosen):
            parts = (other for other in variable_of if set(other) < set(rule))
        if wider := [variable_of[part] for part in parts if part in variable_of]:
            room = min(len(wider), model.formulation.most_rules)
            pool.no_rule_absorbs_another.add(sum(wider) + room * variable <= room)


def _cover_rows(model: pyo.ConcreteModel, cells: Any) -> None:
    formulation, chosen = model.formulation, list(model.pool.chosen.values())
    cells.cell_of, cells.covers = formulation.cells(model.pool.rules)
    count, flagged, hits = len(cells.covers), model.component("flagged"), model.component("hits")

    def by_cell(costs: Floats) -> Floats:
        return np.bincount(cells.cell_of, costs, count).astype(np.float64)

    once, each = by_cell(formulation.once), by_cell(formulation.each)
    cells.covered = pyo.Var(range(count), bounds=(0, 1), doc="Whether some chosen rule covers a cell.")
    cells.coverage = pyo.ConstraintList(doc="A cell's coverage follows the chosen rules that cover it.")
    coverers = [[chosen[k] for k in np.flatnonzero(covers).tolist()] for covers in cells.covers]
    for cell, covered in cells.covered.items():
        covering = coverers[cell]
        if once[cell] <= 0 or flagged is not None:
            cells.coverage.add(covered <= weighted_sum([1] * len(covering), covering))
        if once[cell] > 0 or flagged is not None:
            for variable in covering:
                cells.coverage.add(covered >= variable)
    loss = weighted_sum([*once, *(each @ cells.covers)], [*cells.covered.values(), *chosen])
    cells.loss_counts_mistakes = pyo.Constraint(
        expr=model.loss == formulation.empty_loss + loss, doc="The loss is the cost of the mistakes."
    )
    cells.by_row = pyo.ConstraintList(doc="Each distinct row's prediction and hits are those of its cell.")
    # Each row of data has a constraint, so these are plain sums of terms, which are quick to build and to check.
    cell_of, is_cnf = cells.cell_of.tolist(), formulation.form == "cnf"
    for row, flag in (flagged or {}).items():
        cells.by_row.add(weighted_sum((1, 1 if is_cnf else -1), (flag, cells.covered[cell_of[row]])) == int(is_cnf))
    for row, variable in (hits or {}).items():
        covering = coverers[cell_of[row]]
        cells.by_row.add(weighted_sum([-1] + [1] * len(covering), [variable, *covering]) == 0)
