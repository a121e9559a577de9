"""A column's bins within a model, each with its points as an expression."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from slimpyomo.cards.columns import Column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.lines import falls, has_direction
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError


class ModelBin(NamedTuple):
    kind: str  # "value", "special" or "missing"
    share: float  # of the weight of all rows
    lines: frozenset[str]  # that it meets
    points: Any


class ColumnBins(NamedTuple):
    values: list[ModelBin]
    others: list[ModelBin]
    is_ordered: bool


def column_bins(block: Any, column: str, *, sets_shape: bool = False) -> ColumnBins:
    """Give a block the finest bins that a column's lines can make. On a card, neighbours with equal points are one.

    Parameters
    ----------
    block : Block
        The block that is being filled.
    column : str
        A column whose features are 0/1 lines. In a `Dataset`, lines are known by names such as "age < 40" and
        "age is missing". Nested lines with other names are taken to hold from some value upwards.
    sets_shape : bool
        Declare that the block rules on the column's shape. An estimator then imposes none that it finds in the data.

    Returns
    -------
    ColumnBins
        `values` has the bins of values, from low to high if `is_ordered`, and `others` those of gaps and special
        codes. Each has its `kind`, its `share` of the rows, the `lines` that it meets, and its `points` as an
        expression. Only differences of points have a meaning. A column that is not on offer has no bins.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> def bmi_spans_three_points_at_most(block):
    ...     bins = sp.column_bins(block, "bmi").values
    ...     return (-3, bins[-1].points - bins[0].points, 3)
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(3, constraints=[bmi_spans_three_points_at_most]).fit(X, y > 140)
    >>> float(score.scorecard_.contributions(X)["bmi"].max())
    3.0
    """
    m = block.model()
    data = m.data
    if column not in m.SOURCES:
        if data.features_of(column):
            raise InputError(f"{column!r} is a line, and only a column has bins. Name its column.")
        return ColumnBins([], [], True)
    if sets_shape and data.table is not None:
        data.table.requests.shaped.append(column)
    lines = [line for line, source in data.sources.items() if source == column]
    is_raw = data.table is not None and all(line in data.table.cuts for line in lines)
    found, is_ordered = (_in_the_table if is_raw else _in_the_features)(data, column, lines)
    bins = []
    for kind, weight, met in found:
        own = list(compress(lines, met))
        share = float(weight / data.sample_weight.sum())
        bins.append(ModelBin(kind, share, frozenset(own), pyo.quicksum(m.points[line] for line in own)))
    values = [one for one in bins if one.kind == "value"]
    return ColumnBins(values, [one for one in bins if one.kind != "value" and one.share], is_ordered)


_Found = list[tuple[str, float, Sequence[bool]]]  # each bin's kind, its weight, and whether it meets each line


def _in_the_table(data: Dataset, name: str, lines: list[str]) -> tuple[_Found, bool]:
    assert data.table is not None
    cuts, counted = {line: data.table.cuts[line] for line in lines}, data.sample_weight > 0
    column = Column(name, cuts)
    place = column.place(RawColumn(name, data.table.frame[name][counted]))
    weights = np.bincount(place + 1, data.sample_weight[counted], len(column.all_bins) + 1)[1:]
    found: _Found = [(one.kind, weight, one.met) for one, weight in zip(column.all_bins, weights, strict=True)]
    if any(cut.is_threshold for cut in cuts.values()):
        return found, True
    of_values = [cut for cut in cuts.values() if cut.tests_values]
    found = [one for one in found if one[1]]
    if not all(has_direction(cut.known) for cut in of_values):
        return found, False
    signs = [(-1 if falls(cut) else 1) if cut.tests_values else 0 for cut in cuts.values()]
    return sorted(found, key=lambda one: np.dot(signs, one[2])), True


def _in_the_features(data: Dataset, name: str, lines: list[str]) -> tuple[_Found, bool]:
    values = data.merged.X[:, [data.features.index(line) for line in lines]]
    if not np.isin(values, (0, 1)).all():
        raise InputError(f"{name!r} holds other numbers than 0 and 1, so it has no bins. Binarize it, or leave it out.")
    patterns, place = np.unique(values > 0, axis=0, return_inverse=True)
    weights = np.bincount(place.ravel(), data.merged.positive + data.merged.negative)
    patterns, weights = patterns[weights > 0], weights[weights > 0]
    cuts = [parse_line(line, [name]) or Cut(name, ">=", 0) for line in lines]
    is_threshold = np.array([cut.is_threshold for cut in cuts])
    is_gap = np.array([cut.test == "missing" for cut in cuts])
    is_code = np.array([cut.test == "=" for cut in cuts]) & is_threshold.any()
    kinds = np.select(
        [patterns[:, is_gap].any(axis=1), patterns[:, is_code].any(axis=1)], ["missing", "special"], "value"
    )
    above = (patterns != [falls(cut) for cut in cuts])[:, is_threshold]
    order = np.argsort(above.sum(axis=1), kind="stable")
    of_values = above[order][kinds[order] == "value"]
    is_nested = (of_values[1:] >= of_values[:-1]).all() and (of_values[1:] != of_values[:-1]).any(axis=1).all()
    return [(str(kinds[k]), weights[k], patterns[k]) for k in order], bool(is_nested)


def step_between(m: Any, lower: ModelBin, upper: ModelBin) -> tuple[Any, int, int]:
    """Return by how many points one bin is above another, with the least and the most that this can be."""
    terms = [(1 if j in upper.lines else -1, m.points[j]) for j in sorted(lower.lines ^ upper.lines)]
    ends = [sorted(sign * bound for bound in m.formulation.built_bounds[points]) for sign, points in terms]
    step = pyo.quicksum(sign * points for sign, points in terms)
    return step, sum(low for low, _ in ends), sum(high for _, high in ends)


def differ(block: Any, first: ModelBin, second: ModelBin) -> Any:
    """Return a binary that is 1 if two bins have different points. Only constraints that prefer it at 0 may use it."""
    m = block.model()
    if len(between := first.lines ^ second.lines) == 1:
        return m.selected[next(iter(between))]
    if block.component("differs") is None:
        block.differs = pyo.VarList(within=pyo.Binary, doc="Whether two bins may have different points.")
        block.else_equal = pyo.ConstraintList(doc="Two bins that may not differ have the same points.")
    differs, (step, least, most) = block.differs.add(), step_between(m, first, second)
    block.else_equal.add(step <= max(most, 0) * differs)
    block.else_equal.add(step >= min(least, 0) * differs)
    return differs
