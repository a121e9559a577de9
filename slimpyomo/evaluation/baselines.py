"""What is done without an exact search: fit a pool of penalized regressions, round them all, and choose."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import integer, number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.evaluation.penalized import PenalizedLogistic
from slimpyomo.evaluation.resampling import split
from slimpyomo.evaluation.rounding import ROUNDINGS, Rounder, counted_card
from slimpyomo.evaluation.sample import Positions, Sample
from slimpyomo.kernels.process import one_blas_thread
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import MOST_POINTS, totals_of

METHODS = ("logistic", *ROUNDINGS, *(f"{rounding}+polish" for rounding in ROUNDINGS))

_LOGISTIC_SCALE = 1e-4
_OVERSIZE = 2  # polishing can drop lines, so a rounded card may have this many times too many

_Setting = tuple[float, int]  # an L1 ratio, and a place on its path


class _Rows:
    """Some of the data's rows, as weights on the distinct ones."""

    def __init__(self, data: Dataset, rows: Positions | slice) -> None:
        index, weight, y = data.merged.index[rows], data.sample_weight[rows], data.y[rows]
        positive, negative = (np.bincount(index, weight * side, len(data.merged.X)).astype(float) for side in (y, ~y))
        if not (positive.any() and negative.any()):
            raise InputError("A fold has weight in only one class. Use fewer folds, or cv=None.")
        seen = positive + negative > 0
        self.arrays = np.asfortranarray(data.merged.X[seen]), positive[seen], negative[seen]

    def likelihood(self, points: Floats) -> float:
        X, positive, negative = self.arrays
        scores = X @ points[:-1] + points[-1]
        return -float(positive @ np.logaddexp(0, -scores) + negative @ np.logaddexp(0, scores))

    def auc(self, points: Floats) -> float:
        X, *sides = self.arrays
        place = np.unique(totals_of(X, points[:-1]), return_inverse=True)[1]
        positive, negative = (np.bincount(place, side / side.sum()) for side in sides)
        return float(positive @ (negative.cumsum() - negative / 2))


def rounding_baselines(
    data: Dataset,
    *,
    max_size: int = 5,
    max_points: int = 5,
    cv: Any = 5,
    l1_ratios: Iterable[float] = (0.0, 0.5, 1.0),
    penalties: int = 30,
    seed: int = 0,
) -> dict[str, Scorecard]:
    """Fit the card of each baseline in Section 6.4 of Ustun (2017).

    Each method treats every regression in a pool, and keeps the best of the cards that have from one to `max_size`
    lines, if there are any.

    Parameters
    ----------
    data : Dataset
    max_size, max_points : int
        The most lines on a card, and the largest points or coefficient.
    cv : int, splitter or None
        The folds whose mean AUC chooses among the cards; ties go to the lower training loss.
        With None the training loss alone chooses, which is quicker.
    l1_ratios, penalties
        The pool: the lasso's shares of the penalty, and the number of strengths for each.
    seed : int
        For the folds.

    Returns
    -------
    dict of Scorecard
        The keys are "naive", "rescaled" and "sequential" (see `round_logistic`), each also with "+polish", and
        "logistic": the regression itself, with points in ten-thousandths.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.evaluation import rounding_baselines
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> rounding_baselines(data, max_size=2, cv=None, penalties=10)["naive"].points
    {'bmi': 1, 's5': 1}
    """
    whole, count = _Rows(require_dataset(data), slice(None)), integer(penalties, "penalties", 2)
    max_size, max_points = integer(max_size, "max_size", 0), integer(max_points, "max_points", 1, MOST_POINTS)
    ratios = [number(ratio, "Each of l1_ratios", 0, 1) for ratio in np.ravel(np.array(l1_ratios, dtype=object))]
    folds = [] if cv is None else split(Sample.read(np.zeros((len(data), 1)), data.labels()), cv, seed)

    with one_blas_thread:
        regression = PenalizedLogistic(*whole.arrays, max_points)
        strengths = {ratio: regression.penalties(ratio, count, max_size) for ratio in ratios}
        pool = _small_cards(regression, Rounder(*whole.arrays, max_points), strengths, max_size)
        if not all(pool.values()):
            raise InputError(f"No regression in the pool has at most {max_size} features. Add 1 to l1_ratios.")
        held_out: dict[tuple[str, _Setting], float] = defaultdict(float)
        for train, test in folds:
            for key, auc in _fold_aucs(_Rows(data, train), _Rows(data, test), strengths, pool, max_points).items():
                held_out[key] += auc

    def best(method: str) -> Scorecard:
        cards = {at: points for at, points in pool[method].items() if _size(points)} or pool[method]
        points = cards[max(cards, key=lambda at: (round(held_out[method, at], 10), whole.likelihood(cards[at])))]
        scale = _LOGISTIC_SCALE if method == "logistic" else 1.0
        return counted_card(data, np.round(points / scale), scale)

    return {method: best(method) for method in METHODS}


def _small_cards(
    regression: PenalizedLogistic, rounder: Rounder, strengths: dict[float, Floats], max_size: int
) -> dict[str, dict[_Setting, Floats]]:
    """Follow each path for as long as plain rounding leaves a card that polishing might make small enough."""
    pool: dict[str, dict[_Setting, Floats]] = {method: {} for method in METHODS}
    for ratio, penalties in strengths.items():
        for place, real in enumerate(regression.path(ratio, penalties)):
            if _size(np.round(real)) > _OVERSIZE * max_size:
                break
            cards = {"logistic": real} | {rounding: rounder.round(real, rounding) for rounding in ROUNDINGS}
            for rounding in ROUNDINGS:
                if _size(cards[rounding]) <= _OVERSIZE * max_size:
                    cards[f"{rounding}+polish"] = rounder.polish(cards[rounding])
            for method, points in cards.items():
                if _size(points) <= max_size:
                    pool[method][ratio, place] = points
    return pool


def _fold_aucs(
    train: _Rows, test: _Rows, strengths: dict[float, Floats], pool: dict[str, dict[_Setting, Floats]], max_points: int
) -> dict[tuple[str, _Setting], float]:
    regression, rounder, aucs = PenalizedLogistic(*train.arrays, max_points), Rounder(*train.arrays, max_points), {}
    for ratio, penalties in strengths.items():
        last = max((place for cards in pool.values() for own, place in cards if own == ratio), default=-1)
        for place, real in enumerate(regression.path(ratio, penalties[: last + 1])):
            cards = {"logistic": real}
            for method in (method for method in METHODS if (ratio, place) in pool[method]):
                rounding, _, polish = method.partition("+")
                if rounding not in cards:
                    cards[rounding] = rounder.round(real, rounding)
                aucs[method, (ratio, place)] = test.auc(rounder.polish(cards[rounding]) if polish else cards[rounding])
    return aucs


def _size(points: Floats) -> int:
    return int(np.count_nonzero(points[:-1]))
