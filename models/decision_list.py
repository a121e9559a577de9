r"""A decision list (Ustun, 2017, Table 2.2, corrected): SLIM on 0/1 features, with

    points_j in {0, +-2, +-4, ..., +-2^length},  no two of one magnitude,  intercept in {0, 1}

It takes `c0`, `constraints` and `positive_weight` as `slim_ip` does.
"""

from collections.abc import Iterable
from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.checks import integer
from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.data_checks import require_conditions
from slimpyomo.models.parts.domains import read_domain
from slimpyomo.models.parts.zero_one import ZeroOne
from slimpyomo.models.slim_binary import binary_slim

_LONGEST_LIST = 12


def decision_list_ip(
    data: Dataset,
    *,
    length: int = 5,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
) -> pyo.ConcreteModel:
    """Build the model of a decision list of up to `length` entries: the first item that holds decides.

    Entries get distinct powers of two, so each outweighs all below it. Its sign is its label, and the
    intercept, 0 or 1, is the label when no item holds.

    Parameters
    ----------
    data, c0, constraints, positive_weight
        As in `checklist_ip`.
    length : int
        The most entries, up to 12.

    Returns
    -------
    ConcreteModel
        As from `slim_ip`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import decision_list_ip
    >>> data = sp.Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], ["home", "admit", "home", "home"], positive="admit")
    >>> sp.solve(decision_list_ip(data, length=2)).scorecard.points
    {'x0': -4, 'x1': 2}
    """
    weights = [2**rank for rank in range(1, integer(length, "length", 1, _LONGEST_LIST) + 1)]
    values, top = [*weights, *(-weight for weight in weights)], weights[-1]
    require_conditions(data, "Binarize it first.")
    zero_one = ZeroOne("list", data, positive_weight, c0)
    points, intercept = read_domain({0, *values}, "points"), (0, 1)
    model = binary_slim("Decision list", data, dict.fromkeys(data.features, points), intercept, zero_one)
    model.entry = pyo.Var(
        model.FEATURES, values, within=pyo.Binary, doc="Whether a feature is the entry with these points."
    )

    @model.Constraint(model.FEATURES, doc="A selected feature is exactly one entry of the list.")
    def a_selected_item_is_one_entry(m: Any, j: str) -> Any:
        return sum(m.entry[j, value] for value in values) == m.selected[j]

    @model.Constraint(model.FEATURES, values, (1, -1), doc="An entry's feature has that entry's points.")
    def an_entry_sets_the_points(m: Any, j: str, value: int, side: int) -> Any:
        return side * m.points[j] <= top - (top - side * value) * m.entry[j, value]

    @model.Constraint(weights, doc="No two entries have points of one magnitude.")
    def ranks_are_distinct(m: Any, weight: int) -> Any:
        return sum(m.entry[j, weight] + m.entry[j, -weight] for j in m.FEATURES) <= 1

    @model.Constraint(weights[1:], doc="A magnitude is used only if the next smaller one is.")
    def low_ranks_fill_first(m: Any, weight: int) -> Any:
        below = weight // 2
        return sum(m.entry[j, sign * weight] - m.entry[j, sign * below] for j in m.FEATURES for sign in (1, -1)) <= 0

    @model.Constraint(model.FEATURES, values, doc="An entry's rank is at most the list's length.")
    def an_entry_needs_a_long_enough_list(m: Any, j: str, value: int) -> Any:
        return (abs(value).bit_length() - 1) * m.entry[j, value] <= m.size

    return finish(model, zero_one, constraints)
