"""Constraints that a model implies, but that propagation would miss since it reads one constraint at a time.

A block that ties its own variables to the points often says something only case by case: a magnitude is at least 1
whether the points are positive or negative. Trying the cases once, at the root, turns that into plain constraints.
"""

from collections.abc import Iterator

import numpy as np

from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, restrict
from slimpyomo.solvers.base import Row

_MOST_WORK = 5e7  # trials times the entries that each may read
_NEGLIGIBLE = 1e-6


def implied_constraints(constraints: Constraints, root: Floats, layout: Layout, is_own: Flags) -> list[Row]:
    """Return inequalities that hold at every feasible point of the root box. `is_own` marks the blocks' variables."""
    switches = np.flatnonzero(is_own & constraints.integer & (root[LOW] == 0) & (root[HIGH] == 1))
    if not is_own.any() or (layout.intercept + len(switches)) * len(constraints.value) > _MOST_WORK:
        return []
    implied, points, own = list[Row](), np.arange(layout.intercept), np.flatnonzero(is_own)
    for j in points.tolist():
        signs = _within(constraints, root, j, 1, np.inf), _within(constraints, root, j, -np.inf, -1)
        cases = [box for box in signs if box is not None]
        if cases and (selected := _within(constraints, root, layout.selected + j, 1, 1)) is not None:
            hull = np.array([np.min(cases, axis=0)[LOW], np.max(cases, axis=0)[HIGH]])
            for side, column in _tighter(hull, selected, own):
                implied.append(_when_on(layout.selected + j, column, side, hull, root))
    for switch in switches.tolist():
        if (on := _within(constraints, root, switch, 1, 1)) is not None:
            for side, j in _tighter(on, root, points):
                beyond = (-np.inf, on[LOW, j] - 1) if side == LOW else (on[HIGH, j] + 1, np.inf)
                if (box := _within(constraints, root, j, *beyond)) is not None and box[HIGH, switch] > 0:
                    implied.append(_when_on(switch, j, side, on, root))
    return [constraint for constraint in implied if np.isfinite(constraint.coefficients).all()]


def _within(constraints: Constraints, root: Floats, column: int, low: float, high: float) -> Floats | None:
    box = root.copy()
    return box if restrict(constraints, box, column, float(low), float(high)) else None


def _tighter(box: Floats, than: Floats, columns: Ints) -> Iterator[tuple[int, int]]:
    """Yield the side and the column of each bound that is tighter than in another box."""
    yield from ((LOW, c) for c in columns[box[LOW, columns] > than[LOW, columns] + _NEGLIGIBLE].tolist())
    yield from ((HIGH, c) for c in columns[box[HIGH, columns] < than[HIGH, columns] - _NEGLIGIBLE].tolist())


def _when_on(switch: int, column: int, side: int, on: Floats, root: Floats) -> Row:
    """Return the constraint that gives a column its bound in `on` if a binary is 1, and the root's if it is 0."""
    sign, loose = 1.0 if side == LOW else -1.0, root[side, column]
    return Row(np.array([column, switch]), sign * np.array([1.0, loose - on[side, column]]), sign * loose)
