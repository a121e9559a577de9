"""What can be guaranteed about small cards before any is fitted. Theorem numbers are those of Ustun (2017)."""

import math
from typing import Any

import numpy as np

from slimpyomo.data.checks import number, positive_number, whole_number
from slimpyomo.data.columns import as_frame, numeric_column
from slimpyomo.errors import InputError

__all__ = ["count_cards", "generalization_gap", "lossless_range", "most_features", "rounding_range", "subsample_gap"]


def count_cards(
    features: int, max_points: int, max_intercept: int, *, max_size: int | None = None, coprime: bool = False
) -> int:
    """Count the cards with points within ±`max_points`, an intercept within ±`max_intercept`, and few enough lines.

    With `coprime`, a card that is a multiple of another is left out, since the two predict alike (Theorem 3.25).
    """
    features, max_points = whole_number(features, "features", 0), whole_number(max_points, "max_points", 0)
    max_intercept = whole_number(max_intercept, "max_intercept", 0)
    sizes = range(1 + min(features, features if max_size is None else whole_number(max_size, "max_size", 0)))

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
    """Return the most features that an optimal card can have at a price of `c0` each (Theorems 3.24 and 3.26).

    `empty_loss` is the loss of an allowed card without features. The default holds for the error rate on any data.
    """
    return math.floor(number(empty_loss, "empty_loss", low=0) / positive_number(c0, "c0") * (1 + 1e-12))


def generalization_gap(cards: int, rows: int, delta: float = 0.05) -> float:
    """Return how far the true error rate can exceed the training one, for all of so many cards at once (Theorem 2.2).

    It holds with probability 1 - `delta`, for independent, unweighted rows and cards fixed before seeing them.
    """
    return math.sqrt(_log_odds_against(cards, delta) / (2 * whole_number(rows, "rows", 1)))


def subsample_gap(cards: int, rows: int, sampled: int, loss_range: float, delta: float = 0.05) -> float:
    """Return how far the mean loss on all rows can exceed that on a sample, for all the cards at once (Theorem 6.11).

    It holds with probability 1 - `delta` over samples drawn without replacement. `loss_range` is the most that one
    card's loss differs between two rows. For the roundings of d real numbers, `cards` is 2 ** d (Corollary 6.12).
    """
    n = whole_number(rows, "rows", 1)
    m = whole_number(sampled, "sampled", 1, n)
    unseen = min(1 - (m - 1) / n, (1 - m / n) * (1 + 1 / m))
    return number(loss_range, "loss_range", low=0) * math.sqrt(unseen * _log_odds_against(cards, delta) / (2 * m))


def lossless_range(features: int) -> tuple[int, int]:
    """Return the largest points and intercept needed to match any real linear classifier on so many 0/1 features.

    This is Theorem 2.1. For Theorem 3.26, pass `most_features` or the size limit in place of the number of columns.
    """
    d = whole_number(features, "features", 0, 10_000)
    points = math.isqrt((d + 1) ** (d + 1)) >> d
    return points, max(1, d * points)


def rounding_range(X: Any, coefficients: Any, intercept: float | None = None, *, changed: int = 0) -> int:
    """Return a range R such that rounding ``R * b / norm(b)`` changes at most `changed` of these rows' predictions.

    b is the coefficients, then the intercept if there is one. This is Theorem 3.27, and Corollary 3.28.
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
    kept = np.argsort(margins, kind="stable")[whole_number(changed, "changed", 0, len(rows) - 1) :]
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
    return math.log(cards if is_huge else whole_number(cards, "cards", 1)) - math.log(delta)
