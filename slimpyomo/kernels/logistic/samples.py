"""The smallest call of each entry kernel of the logistic loss."""

import numpy as np

from slimpyomo.kernels.logistic.fit import Scales
from slimpyomo.kernels.logistic.newton import fit_box
from slimpyomo.kernels.logistic.point_rules import PointRules
from slimpyomo.kernels.logistic.rounding import Link, descend, round_sequentially
from slimpyomo.kernels.logistic.strips import strips_of, whole_table
from slimpyomo.kernels.logistic.tree import explore
from slimpyomo.kernels.tree import samples
from slimpyomo.kernels.tree.samples import BOX, CELLS, CONSTRAINTS, LAYOUT, POINTS, STACK, TABLE

_SCALES = Scales(1.0, 1.0, 0.0)


def call_first() -> None:
    """The tree reaches the sweep late, and by then the other process has usually compiled it."""
    samples.call_first()
    fit_box(whole_table(TABLE), _SCALES, BOX, np.zeros(3), 0.0, 0.0, TABLE.halt)
    groups, rules = np.zeros((0, 4), np.int64), PointRules.none()
    explore(TABLE, CELLS, whole_table(TABLE), _SCALES, groups, rules, LAYOUT, CONSTRAINTS, STACK, 0, 0.0)


def call_meanwhile() -> None:
    view = samples.call_table_kernels()
    samples.call_sweep()
    strips_of(view)
    round_sequentially(view, 1.0, CONSTRAINTS, BOX, POINTS)
    descend(view, Link.build(1.0, True), CONSTRAINTS, BOX, POINTS, LAYOUT.loss)
