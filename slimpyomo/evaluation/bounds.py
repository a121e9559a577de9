"""What can be guaranteed about small cards before any is fitted. Theorem numbers are those of Ustun (2017)."""

import math
from typing import Any

import numpy as np

from slimpyomo.data.checks import integer, number, positive_number
from slimpyomo.data.columns import as_frame, numeric_column
from slimpyomo.errors import InputError

__all__ = ["count_cards", "generalization_gap", "lossless_range", "most_features", "rounding_range", "subsample_gap"]


def count_cards(
    features: int, max_points: int, max_intercept: int, *, max_size: int | None = None, coprime: bool = False
) -> int:
    """Count the cards that a model could choose from (Theorems 3.24 and 3.25).

    Parameters
    ----------
    features : int
        The number of features.
    max_points, max_intercept : int
        The points and the intercept lie within plus or minus these.
    max_size : int, optional
        The most features with points.
    coprime : bool
        Whether to leave out a card that is a multiple of another, since the two predict alike.

    Returns
    -------
    int
        The exact count.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import count_cards
    >>> count_cards(2, max_points=1, max_intercept=1)
    27
    """
    features, max_points = integer(features, "features", 0), integer(max_points, "max_points", 0)
    max_intercept = integer(max_intercept, "max_intercept", 0)
    sizes = range(1 + min(features, features if max_size is None else integer(max_size, "max_size", 0)))

    def multiples_of(unit: int) -> int:
        points = sum(math.comb(features, size) * (2 * (max_points // unit)) ** size for size in sizes)
        return points * (2 * (max_intercept // unit) + 1)

    if not coprime:
        return multiples_of(1)
    from sympy import mobius  # slow to import

    # Past max_points only a lone intercept has a divisor, and the coprime lone intercepts are -1, 0 and 1.
    with_lines = sum(
        int(mobius(unit)) * (multiples_of(unit) - 2 * (max_intercept // unit) - 1) for unit in range(1, max_points + 1)
    )
    return with_lines + 2 * min(max_intercept, 1) + 1


def most_features(c0: float, empty_loss: float = 1.0) -> int:
    """Bound the size of an optimal card by the price of a feature (Theorems 3.24 and 3.26).

    Parameters
    ----------
    c0 : float
        The price of a feature.
    empty_loss : float
        The loss of an allowed card without features. The default holds for the error rate on any data.

    Returns
    -------
    int
        The most features that an optimal card can have.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import most_features
    >>> most_features(c0=0.06, empty_loss=0.4)
    6
    """
    return math.floor(number(empty_loss, "empty_loss", low=0) / positive_number(c0, "c0") * (1 + 1e-12))


def generalization_gap(cards: int, rows: int, delta: float = 0.05) -> float:
    """Bound how far the true error rate can exceed the training one, for many cards at once (Theorem 2.2).

    It holds for independent, unweighted rows, and for cards that were fixed before those were seen.

    Parameters
    ----------
    cards : int
        The number of cards, as from `count_cards`.
    rows : int
        The number of training rows.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    float
        A difference of error rates.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import generalization_gap
    >>> round(generalization_gap(cards=10**9, rows=10_000), 3)
    0.034
    """
    return math.sqrt(_log_odds_against(cards, delta) / (2 * integer(rows, "rows", 1)))


def subsample_gap(cards: int, rows: int, sampled: int, loss_range: float, delta: float = 0.05) -> float:
    """Bound how far the mean loss on all rows can exceed that on a sample, for many cards at once (Theorem 6.11).

    Parameters
    ----------
    cards : int
        The number of cards. For the roundings of d real numbers it is 2 ** d (Corollary 6.12).
    rows, sampled : int
        The number of all rows, and of those drawn from them without replacement.
    loss_range : float
        The most that one card's loss differs between two rows.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    float
        A difference of mean losses.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import subsample_gap
    >>> round(subsample_gap(2**5, rows=100_000, sampled=10_000, loss_range=5), 3)
    0.085
    """
    n = integer(rows, "rows", 1)
    m = integer(sampled, "sampled", 1, n)
    unseen = min(1 - (m - 1) / n, (1 - m / n) * (1 + 1 / m))
    return number(loss_range, "loss_range", low=0) * math.sqrt(unseen * _log_odds_against(cards, delta) / (2 * m))


def lossless_range(features: int) -> tuple[int, int]:
    """Find the range of points that can match any real linear classifier on 0/1 features (Theorem 2.1).

    Parameters
    ----------
    features : int
        The number of features. For Theorem 3.26, pass `most_features` or the size limit.

    Returns
    -------
    points, intercept : int
        The largest of each that is needed.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import lossless_range
    >>> lossless_range(5)
    (6, 30)
    """
    d = integer(features, "features", 0, 10_000)
    points = math.isqrt((d + 1) ** (d + 1)) >> d
    return points, max(1, d * points)


def rounding_range(X: Any, coefficients: Any, intercept: float | None = None, *, changed: int = 0) -> int:
    """Find a range of points at which a real classifier survives rounding (Theorem 3.27 and Corollary 3.28).

    Parameters
    ----------
    X : DataFrame or 2-D array
        The rows.
    coefficients : array-like
        One for each column.
    intercept : float, optional
        It counts as one more coefficient.
    changed : int
        The most predictions that may change.

    Returns
    -------
    int
        A range R such that rounding ``R * b / norm(b)`` changes no more, where b holds the coefficients.

    Examples
    --------
    >>> from slimpyomo.evaluation.bounds import rounding_range
    >>> rounding_range([[1, 0], [0, 1], [1, 1]], [1.3, -0.9])
    4
    """
    frame = as_frame(X)
    columns = [numeric_column(frame[name], f"Column {name!r}") for name in frame]
    b = [number(value, "Each coefficient") for value in np.ravel(np.asarray(coefficients, dtype=object))]
    if len(b) != len(columns):
        raise InputError(f"There are {len(b)} coefficients for {len(columns)} columns. Give one for each.")
    if intercept is not None:
        columns, b = [*columns, np.ones(len(frame))], [*b, number(intercept, "intercept")]
    rows = np.column_stack(columns)
    margins = np.abs(rows @ b) / (np.linalg.norm(b) or 1.0)
    kept = np.argsort(margins, kind="stable")[integer(changed, "changed", 0, len(rows) - 1) :]
    if margins[kept[0]] == 0:
        raise InputError(
            f"{np.count_nonzero(margins == 0)} rows lie on the boundary, where no range is sure to keep them. "
            "Move the intercept a little, or raise changed."
        )
    return math.floor(np.linalg.norm(rows[kept], axis=1).max() * math.sqrt(len(b)) / (2 * margins[kept[0]])) + 1


def _log_odds_against(cards: int, delta: float) -> float:
    if not 0 < number(delta, "delta") < 1:
        raise InputError(f"delta must lie between 0 and 1, such as 0.05, not {delta!r}.")
    is_huge = isinstance(cards, int) and cards > 2**1000  # beyond a float
    return math.log(cards if is_huge else integer(cards, "cards", 1)) - math.log(delta)
