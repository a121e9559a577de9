"""Polishing by discrete coordinate descent (Ustun, 2017, Algorithm 6).

A point that no single move improves is often one exchange from a better one: under a size limit no feature can come in
unless another goes. So moves of two variables follow, as a quadratic model ranks them. With every move, the variables
that are real or of a wide range, such as an intercept, take their best values.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from slimpyomo.drivers.cuts.lattice import Lattice
from slimpyomo.kernels.arrays import Floats, Ints

_PAIRS_TRIED, _PAIRS_CHECKED = 12, 200  # of each kind: by the oracle, and by the constraints
_MOST_MOVES, _NEWTON_STEPS = 200, 3


def polish(lattice: Lattice, point: Floats) -> Floats:
    """Make the best move, for as long as one lowers the objective. Return where that ends."""
    value = lattice.value(point)
    for _ in range(_MOST_MOVES):
        if lattice.search.is_over or not np.isfinite(value):
            break
        moves = _Moves(lattice, point)
        for kind in (moves.singles, moves.exchanges, moves.pairs):
            best = min(map(moves.followed, kind()), key=lattice.value, default=point)
            if lattice.value(best) < value - 1e-12 * abs(value):
                point, value = best, lattice.value(best)
                break
        else:
            break
    return point


class _Moves:
    """The neighbours of a point. `slopes` and `hessian` model the loss while the followers adapt."""

    def __init__(self, lattice: Lattice, point: Floats) -> None:
        self.lattice, self.point, (low, high) = lattice, point, lattice.reach
        touch, self.followers = lattice.touch(point), _followers(lattice)
        self.leaders = np.setdiff1d(np.flatnonzero(low < high), self.followers)
        whole = lattice.curvature(touch)
        self.inverse = np.linalg.pinv(whole[np.ix_(self.followers, self.followers)])
        self.response = -self.inverse @ whole[self.followers]
        self.hessian = whole + whole[:, self.followers] @ self.response
        self.slopes = touch.gradient + touch.gradient[self.followers] @ self.response
        self.diagonal = np.maximum(self.hessian.diagonal(), 1e-6 * whole.diagonal())
        self.least, self.most = low - point, high - point

    def singles(self) -> Iterator[Floats]:
        """Yield no move; and for each variable, one step downhill, the best step, and the step to zero."""
        yield np.zeros(len(self.point))
        best = self._best_steps(self.slopes)
        for j in self.leaders:
            for step in {-np.sign(self.slopes[j]), best[j], -self.point[j]} - {0.0}:
                if self.least[j] <= step <= self.most[j] and self._is_allowed(move := self._move({j: step})):
                    yield move

    def exchanges(self) -> Iterator[Floats]:
        return self._with_a_second([(j, -self.point[j]) for j in self.leaders if self.point[j]])

    def pairs(self) -> Iterator[Floats]:
        return self._with_a_second([(j, step) for j in self.leaders for step in (-1.0, 1.0)])

    def followed(self, move: Floats) -> Floats:
        """Make a move, and take Newton steps in the followers for as long as they help."""
        lattice, point = self.lattice, self._placed(self.point + move)
        for _ in range(_NEWTON_STEPS if len(self.followers) else 0):
            if not np.isfinite(value := lattice.value(point)):
                break
            further = point.copy()
            further[self.followers] -= self.inverse @ lattice.touch(point).gradient[self.followers]
            if lattice.value(further := self._placed(further)) >= value:
                break
            point = further
        return point

    def _with_a_second(self, firsts: list[tuple[int, float]]) -> Iterator[Floats]:
        firsts = [(j, step) for j, step in firsts if self.least[j] <= step <= self.most[j]]
        if not firsts:
            return iter(())
        first, steps = (np.array(part) for part in zip(*firsts, strict=True))
        slopes = self.slopes + steps[:, None] * self.hessian[first]
        second = self._best_steps(slopes)
        changes = second * (slopes + self.diagonal * second / 2)
        changes += (steps * (self.slopes[first] + self.diagonal[first] * steps / 2))[:, None]
        changes[(second == 0) | (first[:, None] == np.arange(len(self.point)))] = np.inf
        changes[:, self.followers] = np.inf
        order = np.argsort(changes, axis=None, kind="stable")[: min(np.isfinite(changes).sum(), _PAIRS_CHECKED)]
        ranked = zip(*np.unravel_index(order, changes.shape), strict=True)
        moves = (self._move({first[i]: steps[i], k: second[i, k]}) for i, k in ranked)
        return islice(filter(self._is_allowed, moves), _PAIRS_TRIED)

    def _best_steps(self, slopes: Floats) -> Floats:
        """Return each variable's best integer step other than 0, if it has room for one."""
        steps = -np.sign(slopes) * np.maximum(np.round(np.abs(slopes) / self.diagonal), 1)
        return np.clip(steps, self.least, self.most)

    def _move(self, steps: dict[int, float]) -> Floats:
        move = np.zeros(len(self.point))
        move[list(steps)] = list(steps.values())
        alone = move.copy()
        move[self.followers] = self.response @ move
        return move if self._is_allowed(move) else alone  # a constraint may hold the followers

    def _is_allowed(self, move: Floats) -> bool:
        return self.lattice.allows(self._placed(self.point + move)) is not None

    def _placed(self, point: Floats) -> Floats:
        return np.clip(np.where(self.lattice.is_integer, np.round(point), point), *self.lattice.reach) + 0.0


def _followers(lattice: Lattice) -> Ints:
    """Return the real variables, and an integer one whose range is the widest by itself."""
    widths = np.diff(lattice.reach, axis=0)[0]
    is_widest = (widths == widths.max()) & ((widths == widths.max()).sum() == 1) & (len(widths) > 1)
    return np.flatnonzero((~lattice.is_integer | is_widest) & (widths > 0))
