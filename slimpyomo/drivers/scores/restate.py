"""One box of the standard form as a self-contained MIP, with the indicators merged, reduced and linked.

With the features fixed this is the thesis's polishing IP: rows that agree on them share one indicator, and
every big-M value comes from the box.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW, propagate
from slimpyomo.models.parts.domains import total_ranges
from slimpyomo.models.parts.indicators import sides_of_threshold
from slimpyomo.solvers.program import Program

_MOST_REDUCTION_LPS = 120


@dataclass(eq=False)
class Mip(Program):
    column_of: Ints  # by variable of the standard form, or -1 for an indicator that nothing uses
    member: Ints  # by column: a variable of the standard form


def restate(search: ScoreSearch, box: Floats) -> Mip | None:
    """Return the MIP over a box of the plain variables, or None if propagation shows that it is empty."""
    standard_form, program, width = search.standard_form, search.feasibility.program, search.standard_form.width
    used = np.flatnonzero(_is_used(search)[width:])
    features = np.flatnonzero(box[:, : search.layout.intercept].any(axis=0))
    X = standard_form.data.merged.X[:, features][standard_form.flagged.row[used]]
    cell = pd.DataFrame(X).groupby(list(range(X.shape[1]))).ngroup().to_numpy() if X.size else np.zeros(len(used))
    keys = np.column_stack([cell, standard_form.flagged.threshold[used]])
    keys, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    column_of = np.concatenate([np.arange(width), np.full(len(standard_form.flagged.row), -1)])
    column_of[width + used] = width + group
    kept = np.flatnonzero(column_of >= 0)
    merging = sparse.csr_array((np.ones(len(kept)), (kept, column_of[kept])), (len(column_of), width + len(keys)))

    bounds = np.array([np.zeros(len(keys)), np.ones(len(keys))])
    np.maximum.at(bounds[LOW], group, standard_form.box[LOW, width + used])
    np.minimum.at(bounds[HIGH], group, standard_form.box[HIGH, width + used])
    member = np.concatenate([np.arange(width), width + used[first]])
    matrix = sparse.csr_array(program.matrix @ merging)
    matrix.data[np.abs(matrix.data) < 1e-16] = 0.0  # the residue of costs that cancel
    matrix.eliminate_zeros()
    mip = Mip(
        standard_form.cost @ merging,
        standard_form.offset,
        matrix,
        program.sides,
        np.hstack([box, bounds]),
        standard_form.integer[member],
        column_of,
        member,
    )
    if len(keys):
        mip = _linked(search, mip, features, X[first], keys)
    return mip if propagate(mip.constraints, mip.box) else None


def _is_used(search: ScoreSearch) -> Flags:
    standard_form = search.standard_form
    used = (standard_form.cost != 0) | (standard_form.box[LOW] == standard_form.box[HIGH]) | bool(standard_form.lazy)
    used[search.feasibility.program.matrix.indices] = True
    return used


def _linked(search: ScoreSearch, mip: Mip, features: Ints, X: Floats, keys: Floats) -> Mip:
    """Add the big-M constraints, but only in the directions that something in the model would gain from cheating in."""
    layout, width, count = search.layout, search.standard_form.width, len(keys)
    box, threshold = mip.box, keys[:, 1]
    most = search.most_features(box)
    least, greatest = total_ranges(X, box[:, features].T, most) + box[:, [layout.intercept]]
    below, above = sides_of_threshold(X, threshold)
    wants_on, wants_off = _gains_from_errors(mip, width, bool(search.standard_form.lazy))
    box[LOW, width:] = np.maximum(box[LOW, width:], least > below + 1e-9)
    box[HIGH, width:] = np.minimum(box[HIGH, width:], greatest >= above - 1e-9)

    placing = sparse.eye_array(width, format="csr")[[*features, layout.intercept]]
    scores = sparse.csr_array(np.column_stack([X, np.ones(count)])) @ placing
    on, off = np.flatnonzero(wants_on & (least < above)), np.flatnonzero(wants_off & (greatest > below))
    ordered = np.flatnonzero(keys[1:, 0] == keys[:-1, 0])  # one cell at two thresholds
    identity = sparse.eye_array(count, format="csr")
    blocks = [
        sparse.hstack([scores, sparse.diags_array(least - above)], format="csr")[on],
        sparse.hstack([-scores, sparse.diags_array(greatest - below)], format="csr")[off],
        sparse.hstack([sparse.csr_array((len(ordered), width)), identity[ordered] - identity[ordered + 1]]),
    ]
    lower = np.concatenate([least[on], -below[off], np.zeros(len(ordered))])
    sides = np.hstack([mip.sides, [lower, np.full(len(lower), np.inf)]])
    return replace(mip, matrix=sparse.vstack([mip.matrix, *blocks], format="csr"), sides=sides)


def _gains_from_errors(mip: Mip, width: int, anything: bool) -> tuple[Flags, Flags]:
    """Say for each indicator whether a wrong 1 could help a constraint, bound or cost, and whether a wrong 0 could."""
    entries = mip.matrix[:, width:]
    has_low, has_high = np.isfinite(mip.sides).astype(float)
    rises, falls = (entries > 0).T, (entries < 0).T
    wants_on = (rises @ has_low + falls @ has_high > 0) | (mip.cost[width:] < 0) | (mip.box[LOW, width:] == 1)
    wants_off = (rises @ has_high + falls @ has_low > 0) | (mip.cost[width:] > 0) | (mip.box[HIGH, width:] == 0)
    return wants_on | anything, wants_off | anything


def reduce_data(search: ScoreSearch, mip: Mip) -> Mip | None:
    """Fix each prediction whose opposite leaves the LP relaxation no card good enough (Algorithm 3).

    The box already holds the loss below the best card's, so that is an empty LP. A fixed row stays in the
    model, with its forced prediction and its loss. None means that no card is left at all.
    """
    box = mip.box.copy()
    undecided = [k for k in range(search.standard_form.width, len(mip.cost)) if box[LOW, k] < box[HIGH, k]]
    if not 0 < len(undecided) <= _MOST_REDUCTION_LPS:
        return mip
    baseline, bound = mip.minimize(mip.cost, box, False, search.clock.remaining)
    if baseline is None:
        return None if bound == np.inf else mip
    for column in undecided:
        if search.is_over:
            break
        flipped, likely = box.copy(), np.round(baseline[column])
        flipped[:, column] = 1 - likely
        if mip.minimize(0 * mip.cost, flipped, False, search.clock.remaining).bound == np.inf:
            box[:, column] = likely
    return replace(mip, box=box)
