"""Heuristics for the 0-1 loss: round a logistic fit at many scales, descend, and anneal the best few."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from slimpyomo.drivers.scores.logistic.start import SAMPLE_ROWS, subsample
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW, restrict
from slimpyomo.kernels.zero_one.annealing import Landscape, improve
from slimpyomo.kernels.zero_one.zones import Tracks

_SCALES = 20
_WALKS = 4
_RIDGES = (1e-3, 1e-5)
_NO_DRAWS, _NO_SLACKS = np.zeros((0, 6)), np.zeros(0)
_HOT, _COLD = 0.15, 0.02  # temperatures, in standard errors of the loss


class ZeroOneHeuristics:
    """Proposes cards to a search. Its effort is counted in moves, so the cards do not depend on the machine."""

    def __init__(self, search: ScoreSearch, tracks: Tracks) -> None:
        self.search, self.layout, self.tracks = search, search.layout, tracks
        self.land = Landscape.build(search.table, tracks)
        self.random = np.random.default_rng(search.settings.seed)
        self.pool: dict[bytes, tuple[float, Floats]] = {}
        entries = len(self.land.row) / self.layout.intercept * len(tracks.thresholds)
        self.move_seconds = 1e-9 * len(tracks.caps) * (1500 + 8 * entries)

    def start(self) -> None:
        cards = [np.zeros(self.layout.intercept + 1), *self._rounded_fits()]
        if self.search.best is not None:
            cards.append(self.search.best.candidate)
        distinct = {card.tobytes(): card for card in map(self._nearest_allowed, cards) if card is not None}
        self._walk([(card, 0, 0) for card in distinct.values()])

    def anneal(self, seconds: float) -> None:
        """Walk from the best few cards so far, each for about so long."""
        if self.search.best is not None:
            self._keep(self.search.best.loss, self.search.best.candidate)
        ranked = [card for _, card in sorted(self.pool.values(), key=lambda entry: entry[0])]
        if ranked and not self.search.is_over:
            picks = [0, *self.random.integers(min(len(ranked), 3 * _WALKS), size=_WALKS - 1)]
            moves = int(np.clip(seconds / self.move_seconds, 100, 2e6))
            self._walk([(ranked[pick], moves, int(self.random.integers(2**31))) for pick in picks])

    def polish(self, card: Floats) -> None:
        self._walk([(card, 0, 0)])

    def _walk(self, walks: list[tuple[Floats, int, int]]) -> None:
        search, constraints = self.search, self.search.constraints
        least_loss = min((value for value, _ in self.pool.values()), default=0.1)
        row_weight = 1 / len(search.standard_form.data)
        noise = np.sqrt(np.clip(least_loss, 100 * row_weight, 0.5) * row_weight)  # of an error rate on these rows

        def walk(terms: tuple[Floats, int, int]) -> tuple[float, Floats]:
            card, moves, random = terms[0].copy(), terms[1], np.random.default_rng(terms[2])
            if moves:
                heat = noise * np.geomspace(_HOT * 2 ** random.uniform(-1, 1), _COLD, moves)
                draws, slacks = random.random((moves, 6)), heat * random.standard_exponential(moves)
                improve(self.land, constraints, self.layout, search.root, card, draws, slacks)
            return improve(self.land, constraints, self.layout, search.root, card, _NO_DRAWS, _NO_SLACKS), card

        for value, card in sorted(search.in_parallel(walk, walks), key=lambda result: result[0]):
            self._keep(value, card)
            if value < search.in_units_of_loss(search.objective):
                search.offer(card)

    def _keep(self, value: float, card: Floats) -> None:
        """Remember the best card on each set of features."""
        key = (card[:-1] != 0).tobytes()
        if key not in self.pool or value < self.pool[key][0]:
            self.pool[key] = (value, card)

    def _rounded_fits(self) -> Iterator[Floats]:
        table, root, count = self.search.table, self.search.root, self.layout.intercept
        missed, alarmed = self.tracks.costs[0, 0], self.tracks.costs[0, -1]
        if not missed.any() or not alarmed.any():
            missed, alarmed = table.positive / table.positive.sum(), table.negative / table.negative.sum()
        else:  # net costs would make every cell look pure
            weight = getattr(self.search.standard_form.formulation, "positive_weight", 1.0)
            missed, alarmed = weight * table.positive, (2 - weight) * table.negative
        sample = subsample(table._replace(positive=missed, negative=alarmed), SAMPLE_ROWS, self.search.settings.seed)
        widest = np.abs(root[:, :count]).max()
        for ridge in _RIDGES:
            points = self._sparse_fit(sample.columns, sample.positive, sample.negative, ridge)
            if (sizes := np.abs(points[:-1][points[:-1] != 0])).size:
                means = sample.columns @ (sample.positive + sample.negative) / (sample.positive + sample.negative).sum()
                for scale in np.geomspace(1 / sizes.max(), widest / np.median(sizes), _SCALES // len(_RIDGES)):
                    rounded = np.clip(np.round(scale * points[:-1]), root[LOW, :count], root[HIGH, :count])
                    yield np.append(rounded, np.round(scale * points[-1] + (scale * points[:-1] - rounded) @ means))

    def _sparse_fit(self, columns: Floats, positive: Floats, negative: Floats, ridge: float) -> Floats:
        """Fit a ridge logistic model, and drop features by their Wald statistic until few enough are left."""
        root, count = self.search.root, self.layout.intercept
        spread = self.search.table.spread
        kept: Ints = np.flatnonzero((spread > 0) & (root[HIGH, self.layout.selected : self.layout.size] > 0))
        weight, most = (positive + negative) / (positive + negative).sum(), int(root[HIGH, self.layout.size])
        target, points = positive / (positive + negative).sum(), np.zeros(count + 1)
        while not self.search.clock.expired:
            X, on = np.vstack([columns[kept], np.ones(len(weight))]), np.append(kept, count)
            penalty = ridge * np.append(spread[kept] ** 2, 1e-6)
            for _ in range(12):
                risk = expit(points[on] @ X)
                inverse = np.linalg.pinv(
                    (X * (weight * (risk * (1 - risk) + 1e-4))) @ X.T + np.diag(penalty), hermitian=True
                )
                slope = X @ (weight * risk - target) + penalty * points[on]
                decrement = slope @ inverse @ slope
                points[on] -= inverse @ slope / (1 + np.sqrt(max(decrement, 0)))
                if decrement < 1e-3 or self.search.clock.expired:
                    break
            wald = points[kept] ** 2 / np.maximum(np.diag(inverse)[:-1], 1e-300)
            allowed = np.where(points[kept] > 0, root[HIGH, kept] > 0, root[LOW, kept] < 0)
            wald = np.where(root[LOW, self.layout.selected + kept] > 0, np.inf, np.where(allowed, wald, -1.0))
            surplus = max(len(kept) - most, int((wald < 0).sum()))
            if surplus <= 0:
                break
            dropped = np.argsort(wald, kind="stable")[: max(1, surplus // 6)]
            points[kept[dropped]], kept = 0.0, np.delete(kept, dropped)
        return points

    def _nearest_allowed(self, card: Floats) -> Floats | None:
        """Fix the points one by one, strongest first, each as near to its target as the constraints then allow."""
        box, constraints = self.search.root.copy(), self.search.constraints
        for j in [*np.argsort(-np.abs(card[:-1]) * self.search.table.spread, kind="stable").tolist(), len(card) - 1]:
            if box[LOW, j] == box[HIGH, j]:
                continue
            target = float(np.clip(card[j], box[LOW, j], box[HIGH, j]))
            for low, high, end in ((-np.inf, target, HIGH), (target, np.inf, LOW))[:: 1 if target > 0 else -1]:
                trial = box.copy()
                if restrict(constraints, trial, j, low, high) and restrict(
                    constraints, trial, j, trial[end, j], trial[end, j]
                ):
                    box = trial
                    break
            else:
                return None
        return box[LOW, : len(card)] + 0.0
