"""Handing a box to the solver until its answer is one that the judge confirms.

With a separator inside the solver this is LCPA, and one run is normally enough. With cuts added between runs
it is CPA. With a loss that the rows already state, it is a plain solve that also honours lazy rules.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from slimpyomo.drivers.scores.restate import reduce_data, restate
from slimpyomo.drivers.scores.search import Search
from slimpyomo.drivers.scores.surrogate import Surrogate
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, propagate, restrict
from slimpyomo.solvers.base import FEASIBILITY_TOLERANCE, Row, Solver


class CutSource(Protocol):
    """Supplies rows, in the snapshot's variables, that cut off no card better than the best known."""

    def initial(self, box: Floats) -> list[Row]: ...
    def at_card(self, points: Floats) -> list[Row]: ...
    def around_card(self, points: Floats, box: Floats) -> list[Row]: ...
    def at_fraction(self, values: Floats) -> list[Row]: ...


def chained_updates(search: Search, box: Floats, strictly: bool) -> Floats | None:
    """Tighten the loss, the size and every priced variable by the bounds on the objective (Algorithm 8).

    That is propagation on the objective's row. Unless `strictly` better cards are asked for, the best one
    stays inside, so that a solver which loses it is caught. None means that the box holds no such card.
    """
    snapshot, box, loss = search.snapshot, box.copy(), search.snapshot.layout.loss
    most = search.cutoff if strictly else search.objective + 1e-4 * abs(search.objective) + 1e-6
    least = search.bound - 1e-4 * abs(search.bound) - 1e-6 if snapshot.is_standard and not strictly else -math.inf
    if not propagate(search.rows.with_objective(most - search.offset, least - search.offset), box):
        return None
    step = snapshot.formulation.loss_step(snapshot.data) * snapshot.loss_is_true
    whole_steps = (np.floor(box[HIGH, loss] / step + 1e-7) + 1e-3) * step if step else math.inf
    return box if restrict(search.rows, box, loss, -math.inf, float(whole_steps)) else None


class _Handover:
    """One box in one solver. It is the solver's separator, and passes the solver's cards on to the search."""

    def __init__(self, surrogate: Surrogate, method: str, source: CutSource | None, is_root: bool) -> None:
        self.surrogate, self.search, self.source, self.is_root = surrogate, surrogate.search, source, is_root
        self.carries_the_objective = method in ("lcpa", "cpa")
        self.strictly = self.hides_cards = method == "mip"
        self._proposed = math.inf
        self._added: set[bytes] = set()

    @property
    def may_rise_freely(self) -> Sequence[int]:
        return [] if self.search.snapshot.lazy else [self.search.layout.loss]

    @property
    def involved(self) -> Sequence[int]:
        layout = self.search.layout
        if self.search.snapshot.lazy:
            return range(len(self.surrogate.variables))
        return range(layout.intercept + 1 if self.carries_the_objective else layout.size)

    def run(self, inside: bool, seconds: float) -> bool:
        search, surrogate = self.search, self.surrogate
        while True:
            outcome = surrogate.run(seconds, self._take_bound, self if inside else None)
            for values in outcome.solutions:
                search.offer(self._card_in(values))
            self._take_bound(outcome.bound)
            if not outcome.finished or outcome.bound >= search.cutoff:
                return outcome.finished
            cuts = self._cuts_between_runs(outcome.solutions[0], is_optimum=True)
            if not cuts:
                return bool(outcome.bound >= search.objective - 1e-6 * abs(search.objective) - 1e-9)
            for values in outcome.solutions[1:] if self.carries_the_objective else []:
                cuts += self._cuts_between_runs(values, is_optimum=False)
            surrogate.add_cuts(cuts)
            if (box := chained_updates(search, surrogate.box[:, : search.snapshot.width], self.strictly)) is not None:
                surrogate.narrow(box)

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        points, judge = self._card_in(values), self.search.judge
        self.search.offer(points)
        if self.source is not None and (cuts := self._violated(self.source.at_card(points), values)):
            return cuts
        stands = self._stands(points, values)
        cuts = self._violated(judge.lazy_cuts, values)
        return cuts if cuts or stands or not self.surrogate.has_bits else [self._exclusion(points)]

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        units = self.surrogate.units
        cuts = [] if self.source is None else self.source.at_fraction(values[: len(units)] / units)
        return [self.surrogate.translate(cut) for cut in cuts]

    def proposal(self) -> Floats | None:
        best = self.search.best
        if best is None or best.objective >= self._proposed:
            return None
        self._proposed = best.objective
        return self.surrogate.lift(best.values)

    def _take_bound(self, bound: float) -> None:
        """Where cards were kept from the solver, its bound speaks only of those that beat the best."""
        if self.is_root:
            self.search.raise_bound(min(bound, self.search.cutoff) if self.hides_cards else bound)
        self.search.report()

    def _card_in(self, values: Floats) -> Floats:
        return np.round(values[self.search.snapshot.card_columns]) + 0.0

    def _stands(self, points: Floats, values: Floats) -> bool:
        """Say whether the judge accepts a solver's card, at the objective that the solver claims for it."""
        completion = self.search.judge.complete(points)
        if completion is None:
            return False
        return self.surrogate.objective_of(values) >= completion.objective - 3e-7 * abs(completion.objective) - 3e-10

    def _exclusion(self, points: Floats) -> Row:
        self.hides_cards |= self.search.judge.complete(points) is not None
        return self.surrogate.exclusion(points)

    def _violated(self, cuts: Sequence[Row], values: Floats) -> list[Row]:
        """Keep the cuts violated by more than the solver tolerates: it would ignore the others forever."""
        translated = map(self.surrogate.translate, cuts)
        return [
            cut for cut in translated if cut.shortfall(values) > 10 * FEASIBILITY_TOLERANCE * max(1, abs(cut.lower))
        ]

    def _cuts_between_runs(self, values: Floats, is_optimum: bool) -> list[Row]:
        """Return new rows that cut off a solver's solution, or none if it stands."""
        surrogate, points = self.surrogate, self._card_in(values)
        values = np.concatenate([values, np.zeros(len(surrogate.variables) - len(values))])
        cuts = self._unseen(self.cuts_at_incumbent(values))
        if not cuts and is_optimum and not self._stands(points, values):  # a tolerance or a boundary let it through
            surrogate.add_bits()
            return self._unseen([self._exclusion(points)])
        if cuts and self.source is not None and not self.search.is_over:
            cuts += map(surrogate.translate, self.source.around_card(points, surrogate.box))
        return cuts

    def _unseen(self, cuts: list[Row]) -> list[Row]:
        keyed = {b"".join(np.asarray(part).tobytes() for part in cut): cut for cut in cuts}
        unseen = [cut for key, cut in keyed.items() if key not in self._added]
        self._added.update(keyed)
        return unseen


def solve_box(
    search: Search, solver: Solver, box: Floats, method: str, source: CutSource | None, seconds: float = math.inf
) -> bool:
    """Search a box with the solver, and return whether that left no card in it that beats the best.

    Bounds count for the whole model only if the box is the search's root.
    """
    is_root = box is search.root
    search.note_step(f"{'polishing' if method == 'mip' and not is_root else method} on {solver.name}")
    first_cuts = [] if source is None else source.initial(box)
    if search.is_over:
        return not search.clock.expired
    narrowed = chained_updates(search, box, strictly=method == "mip")
    mip = None if narrowed is None else restate(search, narrowed)
    if mip is not None and method == "mip" and is_root:
        mip = reduce_data(search, mip)
    if mip is None:
        if is_root:
            search.raise_bound(search.cutoff if method == "mip" else math.inf)
        return True
    surrogate = Surrogate(search, solver, mip)
    surrogate.add_cuts(map(surrogate.translate, first_cuts))
    if method == "minlp":
        surrogate.add_nonlinear_loss()
    if search.snapshot.lazy:
        surrogate.add_bits()
    has_missing_rows = source is not None or bool(search.snapshot.lazy)
    inside = solver.lazy_cuts and method in ("lcpa", "mip") and has_missing_rows
    return _Handover(surrogate, method, source, is_root).run(inside, seconds)
