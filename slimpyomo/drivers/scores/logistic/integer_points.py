"""From a column search's real effects to integer points that the model's linear constraints accept.

Points are fixed one at a time, and the later ones make up for each rounding by the quadratic model (Babai, 1986).
"""

import numpy as np

from slimpyomo.drivers.scores.logistic.by_column import ColumnSearch
from slimpyomo.drivers.scores.logistic.quadratic import Block
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, propagate, restrict

# Under a free scale: the largest points, as a share of the most allowed. The small ones are for blocks that cap points.
_LENGTHS = (*np.linspace(1.1, 0.7, 17), 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_MOST_VALUES_TRIED, _CARDS_KEPT = 25, 3


def integer_cards(found: ColumnSearch, scale: float | None) -> list[Floats]:
    """Return a few promising cards, as points and an intercept. Without a scale, several are tried."""
    fit, root = found.fit, found.search.root
    lines, block = fit.lines, found.model.given(fit.lines).own
    reach = np.abs(np.where(fit.effects[lines] > 0, root[HIGH, lines], root[LOW, lines]))
    finest = float((np.abs(fit.effects[lines]) / reach).max(initial=1e-9))
    scales = [finest / length for length in _LENGTHS] if scale is None else [scale]
    cards = _cards_at(found, block, scales, scale, is_closed=False)
    if cards and not cards[0][:-1][fit.effects == 0].any():
        return cards
    # A constraint has brought in other lines. The card may be better if it does without some of its own instead.
    return [*cards, *_cards_at(found, block, scales, scale, is_closed=True)]


def _cards_at(
    found: ColumnSearch, block: Block, steps: list[float], scale: float | None, is_closed: bool
) -> list[Floats]:
    fit, cards = found.fit, {}
    for step in steps:
        if (box := _rounded(found, block, step, is_closed)) is not None:
            points = box[LOW, : len(fit.effects)]
            intercept = (fit.intercept + found.model.means @ (fit.effects - step * points)) / step
            cards[points.tobytes()] = np.append(points, np.clip(np.round(intercept), *box[:, len(points)])) + 0.0
    return sorted(cards.values(), key=lambda card: _shortfall(block, card, scale))[:_CARDS_KEPT]


def _shortfall(block: Block, points: Floats, scale: float | None) -> float:
    own = points[block.lines]
    pull, curvature = block.pull @ own, own @ block.hessian @ own + 1e-300
    scale = max(float(pull), 0.0) / float(curvature) if scale is None else scale
    return float(scale**2 * curvature / 2 - scale * pull)


def _rounded(found: ColumnSearch, block: Block, step: float, is_closed: bool) -> Floats | None:
    """Return a box with all points fixed. The other lines go to zero first if it `is_closed`, and else last."""
    constraints, box = found.search.constraints, found.search.root.copy()
    others = np.flatnonzero(found.fit.effects == 0)
    if is_closed and not _close(constraints, box, others):
        return None
    wanted, covariance = found.fit.effects[block.lines] / step, np.linalg.inv(block.hessian)
    for k in np.argsort(-block.hessian.diagonal().round(12), kind="stable"):
        if not _fix_near(constraints, box, int(block.lines[k]), wanted[k]):
            return None
        adapts = covariance[k] / covariance[k, k]
        wanted = wanted + adapts * (box[LOW, block.lines[k]] - wanted[k])
        covariance = covariance - np.outer(adapts, covariance[k])
    if _close(constraints, closed := box.copy(), others):
        return closed
    # The constraints want more lines. They fall to those that are fixed last, so the most promising go last.
    gains, effects = np.zeros((2, len(found.fit.effects)))
    given = found.model.given(block.lines)
    for column, lines in enumerate(found.columns):
        gains[lines], effects[lines] = given.block(column).additions([])
    order = others[np.argsort(gains[others].round(12), kind="stable")].tolist()
    return box if all(_fix_near(constraints, box, j, 0.1 * np.sign(effects[j])) for j in order) else None


def _close(constraints: Constraints, box: Floats, lines: np.ndarray) -> bool:
    """Fix some lines at the points nearest to zero that their ranges hold."""
    box[:, lines] = np.clip(0.0, box[LOW, lines], box[HIGH, lines])
    return propagate(constraints, box)


def _fix_near(constraints: Constraints, box: Floats, line: int, wanted: float) -> bool:
    """Try the nearest values, and last of all do without the line."""
    values = np.arange(box[LOW, line], box[HIGH, line] + 1)
    for value in (*values[np.argsort(np.abs(values - wanted), kind="stable")[:_MOST_VALUES_TRIED]], 0.0):
        if len(values) == 1:
            return True
        if restrict(constraints, trial := box.copy(), line, value, value):
            box[:] = trial
            return True
    return False
