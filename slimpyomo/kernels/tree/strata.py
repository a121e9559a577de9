"""Strata in a sweep. Each pattern of the features has a cell for each stratum, side by side."""

import numpy as np

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel
from slimpyomo.kernels.lanes import LANES, load, store
from slimpyomo.kernels.tree.cells import block_of
from slimpyomo.kernels.tree.table import Cells, Table
from slimpyomo.kernels.tree.trials import ROUNDING, TRIAL, Trials


@kernel
def to_tally(table: Table, cells: Cells, pattern_of: Ints) -> tuple[Cells, Ints]:
    """Return the entries to tally, and the cell of each: the rows, or their trials less the weight that goes on."""
    trials, count = cells.trials, 0
    if len(trials) == 0:
        return cells, pattern_of
    places, weights, going_on = (
        np.empty((2, len(trials)), np.int64),
        np.empty((2, len(trials))),
        np.empty(len(cells.row)),
    )
    fill(going_on, 0.0)
    for i in range(len(trials) - 1, -1, -1):
        row, positive, negative = trials[i]["row"], trials[i]["positive"], trials[i]["negative"]
        places[0, count], places[1, count] = cells.row[row], table.strata * pattern_of[row] + trials[i]["stratum"]
        weights[0, count], weights[1, count] = positive, negative
        if table.onward >= 0:
            ending = weights[table.onward, count] - going_on[row]
            weights[table.onward, count] = ending if ending > ROUNDING * going_on[row] else 0.0
            going_on[row] = positive + negative
        count += weights[0, count] + weights[1, count] > 0
    return Cells(places[0, :count], weights[0, :count], weights[1, :count], trials), places[1, :count]


@inner
def add_onward(table: Table, tallies: Floats, first: int) -> None:
    """Give each cell back the weight that goes on into the next stratum, for the candidates from `first` on."""
    for pattern in range(len(tallies) // table.strata if table.onward >= 0 else 0):
        for cell in range((pattern + 1) * table.strata - 1, pattern * table.strata, -1):
            earlier = tallies[cell - 1, table.onward]
            for block in range(block_of(first), tallies.shape[2], LANES):
                store(
                    earlier, block, load(earlier, block) + load(tallies[cell, 0], block) + load(tallies[cell, 1], block)
                )


@kernel
def trials_of(weights: Floats, patterns: Ints, strata: int) -> Trials:
    """Return the trials of some patterns, from the weights by label and cell."""
    trials, count = np.empty(len(patterns) * strata, TRIAL), 0
    for s in range(strata):
        for i in range(len(patterns)):
            trial, cell = trials[count], strata * patterns[i] + s
            trial["row"], trial["stratum"], trial["positive"], trial["negative"] = (
                i,
                s,
                weights[0, cell],
                weights[1, cell],
            )
            count += weights[0, cell] + weights[1, cell] > 0
    return trials[:count]
