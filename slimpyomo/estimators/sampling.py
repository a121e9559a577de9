"""A sample of a tall table, on which lines are proposed and chosen. The card is still fitted and proved on all rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.lines import MOST_CATEGORIES
from slimpyomo.estimators.training import Training
from slimpyomo.linear.reach import reachable_from

SAMPLE_ROWS = 50_000  # which place a quantile to within half a percent of the rows
_ROWS_OF_A_CLASS, _ROWS_OF_A_LEVEL = 10_000, 20


def sample_of(training: Training) -> Training:
    """Keep one row in so many, with that many times its weight. Rare outcomes, categories and gaps are kept whole."""
    rows = len(training.frame)
    if (stride := rows // SAMPLE_ROWS) < 2:
        return training
    strides, counted = np.full(rows, stride), training.weights > 0
    for codes, enough in _groups(training):
        strides = np.minimum(strides, np.maximum(np.bincount(codes, counted).astype(np.int64) // enough, 1)[codes])
    drawn = np.flatnonzero(counted & (np.random.default_rng(0).random(rows) * strides < 1))
    sample = training.taking(drawn)
    return sample._replace(weights=sample.weights * strides[drawn])


def holds_rows(block: Any, training: Training) -> bool:
    """Say whether a block has data for each row, which may not follow them into a sample."""
    lengths = {len(training.frame), training.part.of if training.part else len(training.frame)}
    return any(length_of(thing) in lengths for thing in reachable_from(block))


def length_of(thing: Any) -> int:
    """Return the rows of a list, an array or a table, and 0 for anything else."""
    is_array = isinstance(thing, np.ndarray | pd.Series | pd.DataFrame) and thing.ndim > 0
    return len(thing) if is_array or isinstance(thing, list) else 0


def _groups(training: Training) -> Iterator[tuple[np.ndarray, int]]:
    target = training.outcome.read(training.y, training.weights)
    yield (target.is_positive if target.rank is None else target.rank).astype(np.int64), _ROWS_OF_A_CLASS
    for _, values in training.frame.items():
        if values.dtype.kind != "f":
            codes, levels = pd.factorize(values)
            if len(levels) <= MOST_CATEGORIES:
                yield codes + 1, _ROWS_OF_A_LEVEL
                continue
        if (is_gap := values.isna().to_numpy()).any():
            yield is_gap.astype(np.int64), _ROWS_OF_A_LEVEL
