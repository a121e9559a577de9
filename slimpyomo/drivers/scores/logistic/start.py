"""Heuristics for risk scores: a beam over subsets, rounding, coordinate descent and swaps."""

import math
from collections.abc import Iterator
from itertools import combinations, count, islice, takewhile
from typing import NamedTuple, cast

import numpy as np

from slimpyomo.drivers.scores.logistic.loss import LogisticLoss
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.logistic.fit import LOSS, TARGET, Fit
from slimpyomo.kernels.logistic.newton import fit_box
from slimpyomo.kernels.logistic.ranking import Ranking
from slimpyomo.kernels.logistic.rounding import Link, descend, round_sequentially
from slimpyomo.kernels.logistic.strips import Strips, strips_of
from slimpyomo.kernels.tree.propagation import HIGH, LOW, other_costs, propagate, restrict
from slimpyomo.kernels.tree.table import Table, View, all_rows, merge, view_of
from slimpyomo.kernels.tree.trials import on_rows

SAMPLE_ROWS = 10_000
NARROW_BEAM, WIDE_BEAM = 3, 10
_SWAPS_TRIED, _MOST_SWAPS = 6, 70  # for each feature that is dropped, and in all
_LEAST_ROUNDINGS, _ROUNDING_WORK = 3, 3000  # the second is roundings times the square of their size
_FRUITLESS_LEVELS = 3
_MOST_NEIGHBOURHOODS = 50
_LENGTHS, _DIRECTIONS_TRIED = np.linspace(0.4, 1.5, 45), 2
# Widening pays on few rows, where many subsets nearly separate the classes. The last is expansions times rows.
_MOST_EXPANSIONS, _MOST_ROWS_TO_WIDEN, _WIDENING_WORK = 60, 1000, 18_000


class Subset(NamedTuple):
    """A box that forces some features, and the real-valued fit on those alone."""

    value: float
    features: Ints
    box: Floats
    guess: Floats  # the points, the intercept and the scale


def subsample(table: Table, rows: int, seed: int) -> Table:
    """Draw about so many rows, half from each class, reweighted so that any card's loss is unbiased."""
    if len(table.positive) <= rows:
        return table
    chance = np.minimum(1, rows / 2 * (table.positive / table.positive.sum() + table.negative / table.negative.sum()))
    drawn = np.random.default_rng(seed).random(len(chance)) < chance
    trials, chance = on_rows(table.trials, np.flatnonzero(drawn), len(drawn)), chance[drawn]
    for side in ("positive", "negative"):
        trials[side] /= chance[trials["row"]]
    columns = table.columns.compress(drawn, axis=1)  # which, unlike indexing, keeps each feature contiguous
    return Table.build(columns, table.positive[drawn] / chance, table.negative[drawn] / chance, trials)


class RiskHeuristics:
    """Proposes cards to a search. On large data it looks at a sample, and polishes on all rows."""

    def __init__(self, search: ScoreSearch) -> None:
        self.search, self.layout, table = search, search.layout, search.table
        self.loss = cast(LogisticLoss, search.loss)
        self.scales, self.is_free = self.loss.scales, self.loss.formulation.is_scale_free
        self._ranking = Ranking(subsample(table, SAMPLE_ROWS, search.settings.seed), self.scales)
        merges_well = table.two_valued.all() and len(table.positive) <= 5 * SAMPLE_ROWS
        self.sample = table if merges_well else self._ranking.table
        is_integer = not self.is_free and all((column == np.floor(column)).all() for column in table.columns)
        self.link = Link.build(self.scales.least, is_integer, self.scales.ridge)
        layout, features = self.layout, np.arange(self.layout.intercept)
        # Where the number of raw columns is what binds, all the features of one are added or dropped together.
        self._switch = (
            layout.asked + layout.raw_column_of
            if layout.most_raw_columns < layout.raw_columns
            else layout.selected + features
        )
        self._fitted: dict[bytes, tuple[float, Floats, Floats]] = {}  # the value, the guess and the Hessian
        self._rounded: dict[bytes, Subset] = {}
        self._polished: set[bytes] = set()
        self._best_on_sample = np.inf
        self._levels: Iterator[None] = iter(())

    def start(self, width: int, levels: float = math.inf) -> None:
        """Grow subsets a feature at a time, for so many levels, and keep so many of each size."""
        first = self._fit(self.search.root, np.zeros(self.layout.intercept + 2))
        self._round(first)
        self._levels = self._beam_levels(first, width)
        self.grow(levels)

    def grow(self, levels: float = math.inf) -> None:
        """Go on with the beam. It does not pause before there is a card."""
        for done, _ in enumerate(self._levels, 1):
            if done >= levels and self.search.best is not None:
                return

    def swap(self) -> None:
        """Drop, add or exchange one feature of the best card, for as long as that helps."""
        search, reached = self.search, np.inf
        while search.best is not None and search.objective < reached and not search.is_over:
            reached = search.objective
            points = search.best.candidate
            scale, shift = self.loss.formulation.link(self.loss.data, self.loss.scores(points), points[:-1])
            self._try_neighbours(np.append(points[:-1], [points[-1] + shift, scale]))
        if search.best is not None and self.sample is not search.table and not (self.is_free or search.is_over):
            self.polish(search.best.candidate)

    def widen(self) -> None:
        """Try the neighbours of the best subsets fitted so far, improving or not: a better one may be swaps away."""
        expanded: set[bytes] = set()
        rows = len(self.sample.positive)
        for _ in range(min(_MOST_EXPANSIONS, _WIDENING_WORK // rows) if rows <= _MOST_ROWS_TO_WIDEN else 0):
            if self.search.is_over or not (waiting := [key for key in self._fitted if key not in expanded]):
                return
            expanded.add(key := min(waiting, key=lambda key: self._fitted[key][0]))
            self._try_neighbours(self._fitted[key][1])

    def _try_neighbours(self, guess: Floats) -> None:
        search, switches = self.search, np.unique(self._switch[guess[:-2] != 0])
        bases = []
        for kept in (switches, *(switches[switches != dropped] for dropped in switches)):
            box = search.root.copy()
            box[LOW, kept] = 1.0
            if not search.is_over and propagate(search.constraints, box):
                bases.append(self._fit(box, guess))
        tried = max(1, min(_SWAPS_TRIED, _MOST_SWAPS // (len(switches) + 1)))
        ranked = sorted([*bases, *self._extensions(bases, tried)], key=lambda subset: subset.value)
        for subset in ranked[: max(_LEAST_ROUNDINGS, _ROUNDING_WORK // int(np.count_nonzero(guess) ** 2 + 1))]:
            self._round(subset)

    def polish(self, points: Floats) -> None:
        """Run coordinate descent from an integer card, on all rows, and offer where it ends."""
        features = np.flatnonzero(points[:-1])
        if points.tobytes() not in self._polished and (box := self._only(features)) is not None:
            self._polished.add(points.tobytes())
            view, points = self._view(self.search.table, features), points.copy()
            on_view = points[view.features]
            descend(view, self.link, self.search.constraints, box, on_view, self.layout.loss)
            points[view.features] = on_view
            self._polished.add(points.tobytes())
            self.search.offer(points)

    def promising_boxes(self, most: int) -> list[Floats]:
        """Return the subsets with the best real-valued fits: rounding may have missed their best cards."""
        ranked = sorted(self._rounded.values(), key=lambda subset: subset.value)[:most]
        return [box for subset in reversed(ranked) if (box := self._only(subset.features)) is not None]

    def boxes_around_best(self, dropped: int) -> list[Floats]:
        """Return a box for each way to keep all but so many of the best card's features, or raw columns."""
        search = self.search
        assert search.best is not None
        switches = np.unique(self._switch[search.best.values[: self.layout.intercept] != 0])
        boxes = []
        for left_out in islice(combinations(switches, dropped), _MOST_NEIGHBOURHOODS):
            boxes.append(box := search.root.copy())
            box[LOW, np.setdiff1d(switches, left_out)] = 1.0
            if self.layout.most_raw_columns == self.layout.raw_columns:
                box[HIGH, self.layout.size] = min(box[HIGH, self.layout.size], len(switches) + 1)
        return [box for box in boxes if propagate(search.constraints, box)]

    def _beam_levels(self, first: Subset, widest: int) -> Iterator[None]:
        search, beam, fruitless, levels = self.search, [first], 0, count(1)
        least = np.inf
        while beam and fruitless < _FRUITLESS_LEVELS and not search.is_over:
            width = widest if next(levels) <= 12 else 2
            children = self._extensions(beam, width)
            beam = sorted(children, key=lambda child: child.value)[:width]
            for subset in beam:
                self._round(subset)
            reached = min((subset.value for subset in beam), default=np.inf)
            fruitless, least = fruitless + 1 if reached >= least and search.best else 0, min(least, reached)
            yield

    def _extensions(self, parents: list[Subset], most: int) -> list[Subset]:
        """Fit each parent's most promising subsets with one feature or raw column more that the constraints allow."""
        search, children = self.search, dict[bytes, Subset]()
        for parent in takewhile(lambda _: not search.is_over, parents):
            trials = ((parent.box.copy(), s) for s in dict.fromkeys(self._switch[self._promising(parent)].tolist()))
            boxes = (box for box, switch in trials if restrict(search.constraints, box, switch, 1.0, 1.0))
            for box in islice((box for box in boxes if search.least_objective(box) < search.objective), most):
                child = self._fit(box, parent.guess)
                children.setdefault(child.features.tobytes(), child)
        return list(children.values())

    def _promising(self, parent: Subset) -> list[int]:
        selected = slice(self.layout.selected, self.layout.size)
        candidates = np.flatnonzero((parent.box[LOW, self._switch] == 0) & (parent.box[HIGH, selected] > 0))
        if not len(candidates):
            return []
        changes = self._ranking.changes(parent.features, parent.guess, parent.box)
        changes += self.search.standard_form.cost[selected] / (self.search.loss_weight or np.inf)
        return candidates[np.argsort(changes[candidates], kind="stable")].tolist()

    def _fit(self, box: Floats, start: Floats) -> Subset:
        """Fit the forced features. One that was chosen by itself gets at least a point, as on a card."""
        features = self._forced(box)
        if (key := features.tobytes()) not in self._fitted:
            strips = strips_of(self._view(self.sample, features))
            fit, guess = self._refit(strips, box, start)
            faint = features[(np.abs(guess[features]) < 1) & (self._switch[features] < self.layout.size)]
            if len(faint):
                away, sign = box.copy(), np.sign(guess[faint])
                away[(sign < 0) * 1, faint] = np.clip(sign + (sign == 0), *box[:, faint])
                fit, guess = self._refit(strips, away, guess)
            self._fitted[key] = (fit.figures[LOSS] + self._other_costs(box), guess, fit.hessian)
        value, guess, _ = self._fitted[key]
        return Subset(value, features, box, guess)

    def _refit(self, strips: Strips, box: Floats, start: Floats) -> tuple[Fit, Floats]:
        fit, guess = fit_box(strips, self.scales, box, start, np.inf, 1e-4, self.sample.halt), np.zeros(len(start))
        guess[strips.features], guess[-1] = fit.vectors[TARGET, :-1], fit.vectors[TARGET, -1]
        return fit, guess

    def _round(self, subset: Subset) -> None:
        search, key = self.search, subset.features.tobytes()
        if subset.value >= self._best_on_sample or key in self._rounded:
            return
        if search.best is not None and search.is_over:
            return
        self._rounded[key] = subset
        if (box := self._only(subset.features)) is not None:
            (self._round_direction if self.is_free else self._round_in_turn)(subset, box)

    def _round_direction(self, subset: Subset, box: Floats) -> None:
        """Round the points at many lengths, and offer the few that the fit's quadratic model likes best."""
        features, strips = subset.features, strips_of(self._view(self.sample, subset.features))
        real, hessian = subset.guess[features], self._fitted[features.tobytes()][2]
        centred = hessian[:-1, :-1] - np.outer(hessian[-1, :-1], hessian[-1, :-1]) / (hessian[-1, -1] + 1e-300)
        cards = np.unique(np.clip(np.round(np.outer(_LENGTHS, real)), *box[:, features]), axis=0) + 0.0
        likeness = (cards @ centred @ real) / np.sqrt(np.abs(((cards @ centred) * cards).sum(axis=1)) + 1e-300)
        for card in cards[np.argsort(-likeness, kind="stable")[:_DIRECTIONS_TRIED]]:
            fixed = box.copy()
            fixed[:, features] = card
            if propagate(self.search.constraints, fixed):
                value = self._refit(strips, fixed, subset.guess)[0].figures[LOSS]
                value += self._other_costs(fixed)
                if value < self._best_on_sample and self.search.offer(fixed[LOW, : self.layout.intercept + 1]):
                    self._best_on_sample = value

    def _round_in_turn(self, subset: Subset, box: Floats) -> None:
        search = self.search
        view, constraints = self._view(self.sample, subset.features), search.constraints
        on_view = subset.guess[view.features]
        if round_sequentially(view, self.link.scale, constraints, box.copy(), on_view):
            value = descend(view, self.link, constraints, box, on_view, self.layout.loss)
            points = np.zeros(self.layout.intercept + 1)
            points[view.features] = on_view
            if search.offer(points):
                self._best_on_sample = value
            elif value < self._best_on_sample and (search.standard_form.lazy or len(search.standard_form.flagged.row)):
                for shift in (-1, 1, -2, 2, -3, 3):  # what the constraints cannot see, the intercept can often mend
                    search.offer(np.append(points[:-1], points[-1] + shift))

    def _other_costs(self, box: Floats) -> float:
        return other_costs(self.search.constraints, box, self.layout.loss)

    def _only(self, features: Ints) -> Floats | None:
        """Return the root box with all other features at zero, or None if the constraints refuse that."""
        box = self.search.root.copy()
        others = np.setdiff1d(np.arange(self.layout.intercept), features)
        box[LOW, others], box[HIGH, others] = np.maximum(box[LOW, others], 0), np.minimum(box[HIGH, others], 0)
        return box if propagate(self.search.constraints, box) else None

    def _forced(self, box: Floats) -> Ints:
        return np.flatnonzero(box[LOW, self._switch] * box[HIGH, self.layout.selected : self.layout.size])

    @staticmethod
    def _view(table: Table, features: Ints) -> View:
        return view_of(table, merge(table, all_rows(table), features), features)
