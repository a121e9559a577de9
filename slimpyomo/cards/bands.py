"""The training rows counted by their total, which is what a risk table shows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset

MOST_BANDS = 1000
Edges = float | tuple[float, ...]  # totals above which a card's answer changes


class Band(NamedTuple):
    """The rows with a total from `low` to `high`. The two are equal unless there were too many totals."""

    low: float
    high: float
    rows: int
    weight: float
    positive_weight: float


class Bands(tuple[Band, ...]):
    """Bands that know which card they were counted for, so that they are not shown for another."""

    counted_for: str

    @classmethod
    def of(cls, bands: Iterable[Band], fingerprint: str) -> "Bands":
        stamped = cls(bands)
        stamped.counted_for = fingerprint
        return stamped


def count_totals(data: Dataset, totals: Floats, edges: Edges, most: int = MOST_BANDS) -> tuple[Band, ...]:
    """Count the rows that have weight, given the total of each distinct row."""
    merged = data.merged
    rows = np.bincount(merged.index, data.sample_weight > 0)
    distinct, place = np.unique(np.round(totals, 10), return_inverse=True)
    sums = [np.bincount(place, by) for by in (rows, merged.positive + merged.negative, merged.positive)]
    columns = np.column_stack([distinct, distinct, *sums])
    return _pool(columns[columns[:, 2] > 0], most, edges)


def coarsen(bands: Sequence[Band], most: int, edges: Edges) -> tuple[Band, ...]:
    """Pool neighbours into about `most` bands of similar size, none of which straddles an edge."""
    return _pool(np.array(bands, dtype=float).reshape(-1, len(Band._fields)), most, edges)


def _pool(columns: Floats, most: int, edges: Edges) -> tuple[Band, ...]:
    if len(columns) > most:
        rows = columns[:, 2]
        side = (columns[:, :1] > np.array(edges)).sum(axis=1)
        group = np.floor((most - np.size(edges)) * (rows.cumsum() - rows / 2) / rows.sum()) + side
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        highs = np.maximum.reduceat(columns[:, 1], starts)
        columns = np.column_stack([columns[starts, 0], highs, np.add.reduceat(columns[:, 2:], starts)])
    return tuple(Band(low, high, int(rows), *weights) for low, high, rows, *weights in columns.tolist())
