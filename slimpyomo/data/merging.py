"""Merging the rows that are equal in every feature."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, numeric_column


class MergedRows(NamedTuple):
    """The distinct feature rows, with the weight of the positives and of the negatives among each one's copies."""

    X: Floats
    positive: Floats
    negative: Floats
    index: NDArray[np.int64]  # type: ignore[assignment]  # by original row: its distinct row


def merge_rows(frame: pd.DataFrame, y: NDArray[np.bool_], weights: Floats) -> MergedRows:
    """Find the distinct rows a column at a time, so that the whole table is never held as floats.

    They come out sorted, so the order of the rows cannot decide between tied cards.
    """

    def column(name: str) -> Floats:
        return numeric_column(frame[name], f"Column {name!r}")

    key, key_count = np.zeros(len(frame), np.int64), 1
    for name in frame.columns:
        ranks, levels = _ranks(column(name))
        key, key_count = key * levels + ranks, key_count * levels
        if key_count == len(frame) or key_count * len(frame) >= 2**62:  # rows may all differ, or keys soon overflow
            key, seen = pd.factorize(key, sort=True)
            if (key_count := len(seen)) == len(frame):  # no later column can change the order
                break
    index, seen = pd.factorize(key, sort=True)
    member = np.empty(len(seen), np.int64)
    member[index] = np.arange(len(index))
    X = np.empty((len(seen), frame.shape[1]), order="F")
    lines = frame.to_numpy() if (frame.dtypes == np.uint8).all() else None  # a Binarizer's lines need no check
    for j, name in enumerate(frame.columns):
        X[:, j] = (column(name) if lines is None else lines[:, j])[member]
    positive, negative = (np.bincount(index, weights * members).astype(np.float64) for members in (y, ~y))
    return MergedRows(X, positive, negative, index.astype(np.int64))


def _ranks(values: Floats) -> tuple[NDArray[Any], int]:
    """Number the values in order, and say how many numbers that may take. Zeros and ones need no hashing."""
    if ((is_one := values == 1) | (values == 0)).all():
        return is_one, 2
    ranks, levels = pd.factorize(values, sort=True)
    return ranks, len(levels)
