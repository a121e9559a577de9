"""Rules on a column's bins of values: how many, how large, and of what shape. Gaps and special codes are exempt.

Along an ordered column, a bin is a run of values with the same points. Categories with the same points are one bin.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names
from slimpyomo.data.checks import bin_share
from slimpyomo.errors import InputError, list_some
from slimpyomo.models.parts.bins import ColumnBins, ModelBin, column_bins, differ, step_between
from slimpyomo.models.parts.expressions import checked_limit

SHAPES = ("increasing", "decreasing", "monotone", "valley", "peak", "any")
_SLACK = 1e-9


@dataclass(frozen=True)
class MaxBins:
    """Each column, or each of those named, has at most `k` bins of values.

    Parameters
    ----------
    k : int
        The most bins in one column.
    columns : str or list of str, optional
        By default, all of them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxBins
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, constraints=[MaxBins(2)])
    >>> score.fit(X[["bmi", "s5"]], y > 140).scorecard_.points
    {'bmi >= 27': 1, 's5 >= 4.6': 1}
    """

    k: int
    columns: Names | None = None

    def __post_init__(self) -> None:
        checked_limit(self.k, "The limit of MaxBins", low=2, is_count=True)
        if self.columns is not None:
            keep_names(self, "columns")

    def __call__(self, block: Any) -> None:
        block.limit = pyo.ConstraintList(doc="Each column has at most so many bins of values.")
        block.is_new = pyo.VarList(within=pyo.Binary, doc="Whether a category may have points that no earlier one has.")
        for column, (bins, _, is_ordered) in _bins_by_column(block, self.columns):
            if not isinstance(self.k, int) or len(bins) > self.k:  # a Param may yet change
                further = [differ(block, *pair) for pair in pairwise(bins)] if is_ordered else _new_points(block, bins)
                block.limit.add(pyo.quicksum(further) <= (self.k - 1) * block.model().asked[column])


def _new_points(block: Any, bins: list[ModelBin]) -> list[Any]:
    """Return a binary for each bin but the first, which is 1 if it differs from all before it."""
    are_new = [block.is_new.add() for _ in bins[1:]]
    for k, is_new in enumerate(are_new, 1):
        block.limit.add(is_new >= 1 - pyo.quicksum(1 - differ(block, earlier, bins[k]) for earlier in bins[:k]))
    return are_new


@dataclass(frozen=True)
class MinBinShare:
    """Each bin of values holds at least this share of all the rows, by weight.

    Parameters
    ----------
    share : float
        From 0 to a half.
    columns : str or list of str, optional
        By default, all of them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinBinShare
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> card = sp.RiskScoreClassifier(4, constraints=[MinBinShare(0.3)]).fit(X, y > 140).scorecard_
    >>> bool(card.bins()["rows"].min() >= 0.3 * len(X))
    True
    """

    share: float
    columns: Names | None = None

    def __post_init__(self) -> None:
        bin_share(self.share, "The share of MinBinShare")
        if self.columns is not None:
            keep_names(self, "columns")

    def __call__(self, block: Any) -> None:
        block.large_enough = pyo.ConstraintList(doc="Each bin of values holds at least the share.")
        least = self.share - _SLACK
        for column, (bins, _, is_ordered) in _bins_by_column(block, self.columns):
            if sum(one.share for one in bins) < least:
                block.large_enough.add(block.model().asked[column] == 0)
                continue
            for relation in (_spaced if is_ordered else _pooled)(block, bins, least):
                block.large_enough.add(relation)


def _spaced(block: Any, bins: list[ModelBin], least: float) -> Iterator[Any]:
    """Of the thresholds that lie too close together, at most one is used; and none that lies too close to an end."""
    below = np.cumsum([one.share for one in bins])
    splits, places = [], []
    for pair, place in zip(pairwise(bins), below[:-1], strict=True):
        if min(place, below[-1] - place) < least:
            yield differ(block, *pair) == 0
        else:
            splits.append(differ(block, *pair))
            places.append(place)
    ends = np.searchsorted(places, np.add(places, least))
    for first, end in enumerate(ends):
        if end > first + 1 and (first == 0 or end > ends[first - 1]):
            yield pyo.quicksum(splits[first:end]) <= 1


def _pooled(block: Any, bins: list[ModelBin], least: float) -> Iterator[Any]:
    """A small category shares its points with enough others."""
    is_small = [one.share < least for one in bins]
    pairs = [pair for pair in combinations(range(len(bins)), 2) if is_small[pair[0]] or is_small[pair[1]]]
    differs = {pair: differ(block, bins[pair[0]], bins[pair[1]]) for pair in pairs}
    total = sum(one.share for one in bins)
    for k in np.flatnonzero(is_small):
        apart = (bins[sum(pair) - k].share * binary for pair, binary in differs.items() if k in pair)
        yield pyo.quicksum(apart) <= total - least


@dataclass(frozen=True)
class Shape:
    """The points of a column's bins follow a shape as its values rise.

    Parameters
    ----------
    columns : str, list of str or None
        Columns of numbers or of ordered categories. None is every such column.
    shape : {"increasing", "decreasing", "monotone", "valley", "peak", "any"}
        "monotone" is either of the first two. The points of a valley never fall after they have risen, and those of a
        peak never rise after they have fallen, so either may be monotone. On an estimator, a shape that is given takes
        the place of the one found in the data.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Shape
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[Shape("bmi", "decreasing")])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bp >= 108': 1, 's5 >= 4.6': 2}
    """

    columns: Names | None
    shape: str

    def __post_init__(self) -> None:
        if self.shape not in SHAPES:
            raise InputError(f"A shape cannot be {self.shape!r}. Choose from {list_some(SHAPES)}.")
        if self.columns is not None:
            keep_names(self, "columns")

    def __call__(self, block: Any) -> None:
        block.rises = pyo.VarList(within=pyo.Binary, doc="Whether a step between bins may go up, and not down.")
        block.one_way = pyo.ConstraintList(doc="Each step between neighbouring bins goes the way that it may.")
        block.one_turn = pyo.ConstraintList(doc="The steps change their direction at most once.")
        for column, (bins, _, is_ordered) in _bins_by_column(block, self.columns, sets_shape=True):
            if not is_ordered and self.columns is not None and self.shape != "any":
                raise InputError(
                    f"{column!r} cannot be {self.shape!r}: its categories have no order. List them from low to high "
                    f"in Binarizer(ordered={{{column!r}: [...]}}), or leave its shape out."
                )
            if is_ordered and self.shape != "any" and len(bins) > 1:
                for pair, rises in zip(pairwise(bins), self._directions(block, len(bins) - 1), strict=True):
                    step, least, most = step_between(block.model(), *pair)
                    block.one_way.add(step <= max(most, 0) * rises)
                    block.one_way.add(step >= min(least, 0) * (1 - rises))

    def _directions(self, block: Any, steps: int) -> list[Any]:
        """Return, for each step, 1 if it may go up and 0 if it may go down, or a binary that says which."""
        if self.shape in ("increasing", "decreasing"):
            return [int(self.shape == "increasing")] * steps
        if self.shape == "monotone":
            return [block.rises.add()] * steps
        rises = [block.rises.add() for _ in range(steps)]
        for before, after in pairwise(rises):
            block.one_turn.add(before <= after if self.shape == "valley" else before >= after)
        return rises


def _bins_by_column(block: Any, columns: Any, sets_shape: bool = False) -> Iterator[tuple[str, ColumnBins]]:
    """Yield the columns that are on offer, of those named or else of all."""
    for column in list(block.model().SOURCES) if columns is None else columns:
        if (bins := column_bins(block, column, sets_shape=sets_shape)).values or bins.others:
            yield column, bins
