"""Reading the loss and the rate limits off the model's rows over indicators, whichever block wrote them."""

import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW, ROW_TOLERANCE
from slimpyomo.kernels.zero_one.zones import Tracks

_MOST_LIMITS = 48  # leaving a row out only weakens the bound


def read_tracks(search: ScoreSearch) -> Tracks:
    """Restate each side of each row over indicators as: costs by zone, summed over the data, at most a cap.

    The row's other variables are given their most helpful values. The formulation's own row that holds up
    the search's loss variable becomes track 0; without one, that track is empty.
    """
    snapshot, width = search.snapshot, search.snapshot.width
    thresholds = np.unique(snapshot.flagged.threshold) if len(snapshot.flagged.row) else np.zeros(1)
    shape = (len(thresholds) + 1, len(snapshot.data.merged.X))
    zone_after = np.searchsorted(thresholds, snapshot.flagged.threshold) + 1
    loss, floor = np.zeros(shape), 0.0
    limits: list[tuple[Floats, float]] = []
    entries = np.diff(snapshot.matrix[:, width:].indptr)
    for k in np.argsort(-entries, kind="stable")[: min(np.count_nonzero(entries), _MOST_LIMITS)].tolist():
        row = snapshot.matrix[[k]].toarray()[0]
        for sign, side in ((1.0, snapshot.sides[HIGH, k]), (-1.0, -snapshot.sides[LOW, k])):
            if side == np.inf:
                continue
            others, costs = sign * row[:width], np.zeros(shape)
            np.add.at(costs, (zone_after, snapshot.flagged.row), sign * row[width:])
            costs = costs.cumsum(axis=0)
            room = side - costs.min(axis=0).sum()
            costs -= costs.min(axis=0)
            if snapshot.owners[k] is None and others[search.layout.loss] == -1 and np.count_nonzero(others) == 1:
                loss, floor = costs, -room
                continue
            cap, swing = room - _least(others, search.root) + ROW_TOLERANCE, costs.max(axis=0).sum()
            if cap < swing:
                limits.append((costs / swing, cap / swing + 1e-13))
    by_track, caps = zip((loss, np.inf), *limits, strict=True)
    return Tracks(thresholds, np.array(by_track), float(floor), np.array(caps))


def _least(coefficients: Floats, box: Floats) -> float:
    used = np.flatnonzero(coefficients)
    return float((coefficients[used] * box[:, used]).min(axis=0).sum())
