"""A local search for a full-size card. It adds, bins anew or exchanges one column at a time.

It knows no rule by name. Fixing the signs of some lines and propagating shows which others may join them, and in which
direction. That covers limits on columns and bins, least shares, shapes, and whatever else a block can say linearly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.scores.logistic.quadratic import Block, Given, Quadratic
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW, other_costs, propagate, restrict

_NO_COLUMN = -1
_ADDITIONS_TRIED, _EXCHANGES_TRIED, _MOVES_FITTED = 4, 24, 3
_PASSES_IN_A_COLUMN = 3
_LEAST_GAIN = 1e-5  # as a share of the loss

Signs = dict[int, int]  # by the place of a line in its column


class Move(NamedTuple):
    value: float  # by the quadratic model, with the other costs
    signs: Floats  # by line
    gains: dict[int, float]  # of the lines that it puts in


class _Base(NamedTuple):
    """A card less one column."""

    signs: Floats
    given: Given
    box: Floats | None


class ColumnSearch:
    """Finds lines and real-valued effects. Each line must gain `price`, beyond its cost in the model."""

    def __init__(self, search: ScoreSearch, ridge: float, price: float = 0.0) -> None:
        self.search, self.price, self.column_of = search, price, search.layout.raw_column_of
        self.root = search.root.copy()
        self.columns = [np.flatnonzero(self.column_of == column) for column in range(search.layout.raw_columns)]
        self.model = Quadratic(search.table, self.columns, ridge)
        self.fit = self.model.fit(np.zeros(len(self.column_of)))
        self.model.centre_on(self.fit)

    @property
    def signs(self) -> Floats:
        return np.sign(self.fit.effects)

    @property
    def used(self) -> list[int]:
        return np.unique(self.column_of[self.fit.lines]).tolist()

    def set_ridge(self, ridge: float) -> None:
        self.model = Quadratic(self.search.table, self.columns, ridge)
        self.fit = self.model.fit(self.signs, self.fit)
        self.model.centre_on(self.fit)

    def ban(self, lines: Ints) -> None:
        """Do without some lines from now on, as far as the constraints allow."""
        signs = self.signs
        for line in lines.tolist():
            if restrict(self.search.constraints, narrowed := self.root.copy(), line, 0.0, 0.0):
                self.root, signs[line] = narrowed, 0.0
        self.fit = self.model.fit(signs, self.fit)
        self.model.centre_on(self.fit)

    def fill(self) -> None:
        """Add columns while the constraints have room for one that helps: even late, as half a card is of no use."""
        while not self.search.clock.interrupted and self._take(self._moves([_NO_COLUMN], _ADDITIONS_TRIED)):
            pass

    def run(self) -> None:
        """Go on until no move helps, or time is up."""
        self.fill()
        while not self.search.clock.expired:
            rebinned = [self._take([self._move(self._without(column), column)]) for column in self.used]
            if not (any(rebinned) or self._take(self._moves(self.used, _EXCHANGES_TRIED))):
                return
            self.fill()

    def best_lines_of_others(self) -> Iterator[dict[int, float]]:
        """Yield the lines that each unused column would have in its best exchange, with their gains."""
        done = set(self.used)
        for _, base, column in self._ranked([_NO_COLUMN, *self.used]):
            if column not in done and (move := self._move(base, column, at_least_one=True)) is not None:
                done.add(column)
                yield move.gains

    def replacements(self, line: int) -> list[tuple[float, int]]:
        """List the lines of its column that may take a line's place, each after what that costs, cheapest first."""
        signs = self.signs
        signs[line] = 0.0
        if (box := self.box_with(signs)) is None:
            return []
        block = self.model.given(np.flatnonzero(signs)).block(int(self.column_of[line]))
        gains, effects = block.additions([])
        may = (self.signs[block.lines] == 0) & _may_move(box, block.lines, effects)
        costs = gains[block.lines == line] - gains
        return sorted(zip(costs[may].round(12).tolist(), block.lines[may].tolist(), strict=True))

    def box_with(self, signs: Floats) -> Floats | None:
        """Return the box of the cards whose points have at least these signs, or None if there is none."""
        box = self.root.copy()
        points = box[:, : len(signs)]
        points[LOW, signs > 0] = np.maximum(points[LOW, signs > 0], 1)
        points[HIGH, signs < 0] = np.minimum(points[HIGH, signs < 0], -1)
        return box if propagate(self.search.constraints, box) else None

    def _take(self, moves: list[Move | None]) -> bool:
        """Fit the moves that promise most, and make the first that does lower the objective."""
        costs = self._costs(self.signs)
        least_gain = _LEAST_GAIN * self.fit.loss
        now = self.model.given(self.fit.lines).value + costs - least_gain
        for move in sorted(filter(None, moves), key=lambda move: move.value)[:_MOVES_FITTED]:
            if move.value >= now:
                break
            fit = self.model.fit(move.signs, self.fit)
            if fit.loss + self._costs(np.sign(fit.effects)) < self.fit.loss + costs - least_gain:
                self.fit = fit
                self.model.centre_on(fit)
                return True
        return False

    def _moves(self, dropped: list[int], most: int) -> list[Move | None]:
        return [self._move(base, column) for _, base, column in self._ranked(dropped)[:most]]

    def _ranked(self, dropped: list[int]) -> list[tuple[float, _Base, int]]:
        """Pair each column to drop with each that may then come in, by what a few free lines of that would gain."""
        pairs, layout, used = [], self.search.layout, self.used
        for base in map(self._without, dropped):
            if base.box is not None:
                is_allowed = base.box[HIGH, layout.asked : layout.asked + layout.raw_columns] > 0
                is_allowed[used], value = False, base.given.value
                for column in np.flatnonzero(is_allowed).tolist():
                    pairs.append((value - _promise(base.given.block(column)), base, column))
        return sorted(pairs, key=lambda pair: pair[0])

    def _without(self, column: int) -> _Base:
        signs = np.where(self.column_of == column, 0.0, self.signs)
        return _Base(signs, self.model.given(np.flatnonzero(signs)), self.box_with(signs))

    def _move(self, base: _Base, column: int, at_least_one: bool = False) -> Move | None:
        """Bin a column beside the base's lines: add lines greedily, then try to replace each in turn."""
        if base.box is None:
            return None
        block = base.given.block(column)
        chosen = self._extended(block, base.box, {}, at_least_one)
        for _ in range(_PASSES_IN_A_COLUMN):
            before = chosen
            for k in before:
                other = self._extended(block, base.box, {j: s for j, s in chosen.items() if j != k}, at_least_one)
                chosen = max(chosen, other, key=lambda some: round(block.gain(list(some)) - self.price * len(some), 12))
            if chosen == before:
                break
        if at_least_one and not chosen:
            return None
        signs, gain = base.signs.copy(), block.gain(list(chosen))
        signs[block.lines[list(chosen)]] = list(chosen.values())
        gains = {int(block.lines[k]): gain - block.gain([j for j in chosen if j != k]) for k in chosen}
        return Move(base.given.value - gain + self._costs(signs), signs, gains)

    def _extended(self, block: Block, box: Floats, chosen: Signs, at_least_one: bool) -> Signs:
        """Add to some of a block's lines, given with their signs, for as long as one is allowed and pays."""
        box = box.copy()
        if all(self._sign(box, int(block.lines[k]), sign) for k, sign in chosen.items()):
            while more := self._best_addition(block, box, chosen, is_owed=at_least_one and not chosen):
                box, chosen = more
        return chosen

    def _best_addition(self, block: Block, box: Floats, chosen: Signs, is_owed: bool) -> tuple[Floats, Signs] | None:
        """The first line of a column need not pay the costs of asking it: the others may yet."""
        gains, effects = block.additions(list(chosen))
        gains *= _may_move(box, block.lines, effects)
        least = 0.0 if is_owed else self.price + _LEAST_GAIN * self.fit.loss
        for k in np.argsort(-gains.round(12), kind="stable")[: np.count_nonzero(gains > least)].tolist():
            trial, more = box.copy(), chosen | {k: int(np.sign(effects[k]))}
            keeps_signs = (np.sign(block.effects(list(more))) == list(more.values())).all()
            if not (keeps_signs and self._sign(trial, int(block.lines[k]), more[k])):
                continue
            if not chosen or gains[k] > least + self._other_costs(trial) - self._other_costs(box):
                return trial, more
        return None

    def _sign(self, box: Floats, line: int, sign: int) -> bool:
        return restrict(self.search.constraints, box, line, *((1.0, np.inf) if sign > 0 else (-np.inf, -1.0)))

    def _costs(self, signs: Floats) -> float:
        box = self.box_with(signs)
        return np.inf if box is None else self._other_costs(box) + self.price * np.count_nonzero(signs)

    def _other_costs(self, box: Floats) -> float:
        return other_costs(self.search.constraints, box, self.search.layout.loss)


def _may_move(box: Floats, lines: Ints, effects: Floats) -> Flags:
    return np.where(effects > 0, box[HIGH, lines] >= 1, box[LOW, lines] <= -1)


def _promise(block: Block) -> float:
    """Return the gain of the best three lines, taken greedily and under no constraint."""
    hessian, pull, gain = block.hessian, block.pull, 0.0
    for _ in range(min(3, len(pull))):
        gains = pull**2 / np.maximum(hessian.diagonal(), 1e-9)
        best = int(gains.argmax())
        share = hessian[best] / max(hessian[best, best], 1e-9)
        hessian, pull, gain = (
            hessian - np.outer(share, hessian[best]),
            pull - share * pull[best],
            gain + gains[best] / 2,
        )
    return gain
