"""The smallest call of each entry kernel of the 0-1 loss."""

import numpy as np

from slimpyomo.kernels.tree import samples
from slimpyomo.kernels.tree.samples import BOX, CELLS, CONSTRAINTS, LAYOUT, POINTS, STACK, TABLE
from slimpyomo.kernels.zero_one.annealing import Landscape, improve
from slimpyomo.kernels.zero_one.tree import explore
from slimpyomo.kernels.zero_one.zones import Tracks

_TRACKS = Tracks(
    np.zeros(1), 1, np.zeros((1, 2, 2)), 0.0, np.zeros(1), np.ones(1), np.zeros(0, np.int64), np.ones((1, 2))
)


call_first = samples.call_sweep


def call_meanwhile() -> None:
    samples.call_first()
    samples.call_table_kernels()
    improve(Landscape.build(TABLE, _TRACKS), CONSTRAINTS, LAYOUT, BOX, POINTS, np.zeros((0, 6)), POINTS)


def call_last() -> None:
    explore(TABLE, CELLS.row, _TRACKS, POINTS, LAYOUT, CONSTRAINTS, STACK, 0, 0.0)
