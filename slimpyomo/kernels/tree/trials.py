"""The weights of a stratified table. A trial holds those of one distinct row in one stratum, so no row is repeated.

Trials are sorted by stratum. A table with a single intercept has none.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arrays import Ints
from slimpyomo.kernels.compile import inner, kernel

TRIAL = np.dtype([("row", "i4"), ("stratum", "i4"), ("positive", "f8"), ("negative", "f8")], align=True)
Trials = NDArray[Any]
NO_TRIALS = np.zeros(0, TRIAL)
ROUNDING = 1e-13  # of a sum of weights


def on_rows(trials: Trials, rows: Ints, count: int) -> Trials:
    """Return the trials of some of `count` rows, renumbered by their place among those."""
    place = np.full(count, -1, np.int32)
    place[rows] = np.arange(len(rows))
    kept = trials[place[trials["row"]] >= 0]
    kept["row"] = place[kept["row"]]
    return kept[np.lexsort((kept["row"], kept["stratum"]))]


def onward_label(trials: Trials) -> int:
    """Return the label, 0 for positive, whose weight in each stratum holds all the row's weight in the next; or -1.

    That is so of periods and grades. A sweep then tallies only where a row ends, and adds the rest up.
    """
    by_row = trials[np.lexsort((trials["stratum"], trials["row"]))]
    is_later = by_row["stratum"] > 0
    before, later = by_row[np.flatnonzero(is_later) - 1], by_row[is_later]
    if not len(later) or (before["row"] != later["row"]).any() or (before["stratum"] + 1 != later["stratum"]).any():
        return -1
    going_on = (1 - ROUNDING) * (later["positive"] + later["negative"])
    return next((label for label, side in enumerate(("positive", "negative")) if (before[side] >= going_on).all()), -1)


@inner
def end_of_stratum(trials: Trials, begin: int) -> int:
    inside, outside = begin, len(trials)
    while outside - inside > 1:
        middle = (inside + outside) >> 1
        is_inside = trials[middle]["stratum"] == trials[begin]["stratum"]
        inside, outside = (middle, outside) if is_inside else (inside, middle)
    return outside


@kernel
def merge_trials(trials: Trials, cell_of: Ints, cells: int) -> Trials:
    """Add up the trials of a stratum whose rows share a cell."""
    merged, latest = np.empty(len(trials), TRIAL), np.empty(cells if len(trials) else 0, np.int64)
    for cell in range(len(latest)):
        latest[cell] = -1
    count = 0
    for trial in trials:
        cell = cell_of[trial["row"]]
        if latest[cell] < 0 or merged[latest[cell]]["stratum"] != trial["stratum"]:
            latest[cell], merged[count] = count, trial
            merged[count]["row"] = cell
            count += 1
        else:
            merged[latest[cell]]["positive"] += trial["positive"]
            merged[latest[cell]]["negative"] += trial["negative"]
    return merged[:count]
