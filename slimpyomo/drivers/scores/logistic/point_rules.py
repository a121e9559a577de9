"""Finding gaps in the allowed points, and a cost on their size, by fixing each value in turn and propagating."""

import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.logistic.point_rules import PointRules
from slimpyomo.kernels.tree.propagation import HIGH, LOW, restrict

_LINKS = 4  # constraints that tie every feature's points to their sign
_MOST_TRIALS, _MOST_WORK = 5000, 5e7  # the second is trials times the entries that each may read


def read_point_rules(search: ScoreSearch) -> PointRules:
    constraints, root, count = search.constraints, search.root, search.layout.intercept
    tied = np.flatnonzero(np.diff(constraints.column_start[: count + 1]) > _LINKS)
    first, last = root[LOW, :count].min(), root[HIGH, :count].max()
    trials = len(tied) * (last - first + 1)
    if not 0 < trials <= _MOST_TRIALS or trials * len(constraints.value) > _MOST_WORK:
        return PointRules.none()
    values, costs = np.arange(first, last + 1), _carrying_costs(search)
    allowed, rates = np.ones((count, len(values)), np.bool_), np.zeros(count)
    carried = np.zeros((count, len(costs)), np.bool_)
    priced = np.flatnonzero(costs)
    for j in tied.tolist():
        rises = np.zeros((len(values), len(priced)))
        for k, value in enumerate(values.tolist()):
            allowed[j, k] = restrict(constraints, box := root.copy(), j, value, value)
            rises[k] = box[LOW, priced] - root[LOW, priced]
        if (counts := allowed[j] & (values != 0)).any():
            rates[j] = (rises[counts] @ costs[priced] / np.abs(values[counts])).min()
            carried[j, priced] = rises[counts].any(axis=0) & (rates[j] > 0)
    rules = PointRules.none()
    if not allowed[(root[LOW, :count, None] <= values) & (values <= root[HIGH, :count, None])].all():
        rules = rules._replace(nearest=_nearest(allowed, values), first=float(first))
    if rates.any() and carried.sum(axis=0).max() == 1:  # a variable that two features raise would be counted twice
        rates *= 1 - 1e-9
        formulation, reach = search.standard_form.formulation, np.abs(root[:, :count]).max(axis=0)
        square = 0.0 if formulation.is_scale_free else float((rates / (reach + 1))[reach > 0].min())
        carriers = np.array([costs * carried.any(axis=0), root[LOW]])
        rules = rules._replace(
            prices=rates - square, ridge=square and 2 * square / formulation.scale**2, carriers=carriers
        )
    return rules


def _carrying_costs(search: ScoreSearch) -> Floats:
    """Return the costs in units of loss, but for those that the tree prices already."""
    layout, costs = search.layout, search.constraints.cost / (search.loss_weight or np.inf)
    costs[: layout.asked + layout.raw_columns] = 0.0
    return np.where((costs > 0) & np.isfinite(search.root[LOW]), costs, 0.0)


def _nearest(allowed: Flags, values: Floats) -> Floats:
    upwards = np.minimum.accumulate(np.where(allowed, values, values[-1] + 1)[:, ::-1], axis=1)[:, ::-1]
    return np.array([upwards, np.maximum.accumulate(np.where(allowed, values, values[0] - 1), axis=1)])
