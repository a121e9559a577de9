"""What a ridge knows of the size limit: the perspective relaxation, at a node that has more candidates than slots.

For any t, the ridge w^2 / 2 of a coefficient is at least t w - t^2 / 2, and unless it is selected, at least t w. So a
bound gives up the *gain* t^2 / 2 only for the forced features, and for the candidates of greatest gain, one a slot.

That holds for any plane. A good one comes from a fit in which each candidate has a share of a slot, and its ridge is
divided by that share. The best shares are in proportion to the points, up to 1, so fits and shares take turns.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner
from slimpyomo.kernels.logistic.fit import (
    BASE,
    BOUND,
    GAINS,
    GRADIENT,
    IS_CANDIDATE,
    LOSS,
    NEW_GAINS,
    RANKED,
    SHARES,
    SLOTS,
    TARGET,
    Fit,
)
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import HIGH, LOW

_PADDING = 0.02  # of the candidates' mean size, added to each. A share of zero would never grow again.


@inner
def enter_slots(fit: Fit, features: Ints, layout: Layout, node: Floats) -> None:
    """After `enter_box`, note the node's candidates, if they do not all fit in its slots."""
    slots, candidates, is_candidate = node[HIGH, layout.size], 0.0, fit.vectors[IS_CANDIDATE]
    for a in range(len(features) - 1):
        column = layout.selected + features[a]
        is_candidate[a] = node[LOW, column] < node[HIGH, column]
        slots, candidates = slots - node[LOW, column], candidates + is_candidate[a]
    if 0 < slots < candidates:
        fit.figures[SLOTS] = slots
    else:
        fill(is_candidate, 0.0)


@inner
def _rank(fit: Fit, gains: Floats) -> tuple[float, float, float]:
    """Give the slots to the candidates of most gain. Return the sum of their gains, the least, and the next one's."""
    ranked = fit.vectors[RANKED, : int(fit.figures[SLOTS]) + 1]
    fill(ranked, 0.0)
    for a in range(len(gains) - 2):
        if fit.vectors[IS_CANDIDATE, a] > 0 and gains[a] > ranked[-1]:
            place = len(ranked) - 1
            while place > 0 and ranked[place - 1] < gains[a]:
                ranked[place], place = ranked[place - 1], place - 1
            ranked[place] = gains[a]
    claimed = 0.0
    for gain in ranked[:-1]:
        claimed += gain
    return claimed, ranked[-2], ranked[-1]


@inner
def unclaimed_gains(fit: Fit, gains: Floats) -> float:
    """Add up the gains of the candidates for which no slot is left."""
    total = 0.0
    if fit.figures[SLOTS] > 0:
        for a in range(len(gains) - 2):
            total += gains[a] if fit.vectors[IS_CANDIDATE, a] > 0 else 0.0
        total -= _rank(fit, gains)[0]
    return total


@inner
def _size_of_a_slot(v: Floats, slots: float) -> tuple[float, float]:
    """Return the padding, and the padded size from which a share is 1, such that the shares just fill the slots."""
    total = count = 0.0
    for a in range(v.shape[1] - 2):
        total, count = total + v[IS_CANDIDATE, a] * abs(v[TARGET, a]), count + v[IS_CANDIDATE, a]
    padding, size = _PADDING * total / count + 1e-9, np.inf
    while True:
        partial, left = 0.0, slots
        for a in range(v.shape[1] - 2):
            own = v[IS_CANDIDATE, a] * (abs(v[TARGET, a]) + padding)
            partial, left = partial + (own if own < size else 0.0), left - (own >= size)
        if not (left > 0 and 0 < partial / left < size):
            return padding, size
        size = partial / left


@inner
def share_slots(fit: Fit, ridge: float) -> None:
    """Give the candidates the shares that suit the target, and restate the quadratic model under them."""
    v = fit.vectors
    padding, size = _size_of_a_slot(v, fit.figures[SLOTS]) if fit.figures[SLOTS] > 0 else (1.0, 1.0)
    for a in range(v.shape[1] - 2):
        share = min(1.0, (abs(v[TARGET, a]) + padding) / size) if v[IS_CANDIDATE, a] > 0 else 1.0
        if share != v[SHARES, a]:
            more, coefficient = ridge / share - ridge / v[SHARES, a], v[BASE, -1] * v[BASE, a]
            fit.figures[LOSS] += 0.5 * more * coefficient * coefficient
            v[GRADIENT, a] += more * coefficient
            fit.hessian[a, a] += more if fit.hessian[a, a] != 0 else 0.0
            v[SHARES, a] = share


@inner
def gap_of_shares(fit: Fit, ridge: float) -> float:
    """Return how much lower than the model's least value the bound from its plane would be."""
    v, gap = fit.vectors, 0.0
    for a in range(v.shape[1] - 2):
        v[NEW_GAINS, a] = 0.5 * ridge * (v[TARGET, -1] * v[TARGET, a] / v[SHARES, a]) ** 2
        gap += v[IS_CANDIDATE, a] * (1.0 - v[SHARES, a]) * v[NEW_GAINS, a]
    return gap - unclaimed_gains(fit, v[NEW_GAINS])


@inner
def settle_candidates(fit: Fit, features: Ints, layout: Layout, node: Floats, room: float) -> bool:
    """Decide the candidates that the bound leaves no choice about, and say if there were any.

    One that lacks a slot would take it from the last that has one, and one that has a slot would leave it to the next.
    Either raises the bound by the difference of their gains, for which there may be no room.
    """
    gains, settled = fit.vectors[GAINS], 0
    if fit.figures[SLOTS] > 0 and fit.figures[BOUND] > 0:
        _, last_in, first_out = _rank(fit, gains)
        for a in range(len(features) - 1):
            if fit.vectors[IS_CANDIDATE, a] > 0 and last_in - gains[a] > room:
                node[HIGH, layout.selected + features[a]], settled = 0.0, settled + 1
            elif fit.vectors[IS_CANDIDATE, a] > 0 and gains[a] - first_out > room:
                node[LOW, layout.selected + features[a]], settled = 1.0, settled + 1
    return settled > 0
