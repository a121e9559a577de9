"""Handing a box to the solver until its answer is one that the judge confirms.

With a separator inside the solver this is LCPA, and one run is normally enough. With cuts added between runs
it is CPA. With a loss that the rows already state, it is a plain solve that also honours lazy rules.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from slimpyomo.drivers.search import Search
from slimpyomo.drivers.surrogate import Surrogate
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.propagation import propagate
from slimpyomo.solvers.base import FEASIBILITY_TOLERANCE, Row, Solver


class LossCuts(Protocol):
    """A source of rows that hold the `loss` variable up, in the snapshot's variables."""

    def initial(self, box: Floats) -> list[Row]: ...
    def at_card(self, points: Floats) -> Row: ...
    def around_card(self, points: Floats, box: Floats) -> list[Row]: ...
    def at_fraction(self, values: Floats) -> list[Row]: ...


def chained_updates(search: Search, box: Floats) -> Floats | None:
    """Tighten the loss, the size and every priced variable by the bounds on the objective (Algorithm 8).

    That is propagation on the objective's row. The best card stays inside, so that a solver which
    loses it is caught. None means that the box holds no card as good.
    """
    offset, box = search.snapshot.offset, box.copy()
    most = search.objective + 1e-4 * abs(search.objective) + 1e-6
    least = search.bound - 1e-4 * abs(search.bound) - 1e-6
    return box if propagate(search.judge.rows.with_objective(most - offset, least - offset), box) else None


class _Separator:
    """Finds the rows that a solver's point violates, and passes its cards on to the search."""

    def __init__(self, surrogate: Surrogate, loss_cuts: LossCuts | None) -> None:
        self.surrogate, self.search, self.loss_cuts = surrogate, surrogate.search, loss_cuts
        self._proposed = math.inf

    @property
    def may_rise_freely(self) -> Sequence[int]:
        return [] if self.search.snapshot.lazy else [self.search.layout.loss]

    @property
    def involved(self) -> Sequence[int]:
        return range(len(self.surrogate.variables) if self.search.snapshot.lazy else self.search.layout.intercept + 1)

    def card_in(self, values: Floats) -> Floats:
        return np.round(values[self.search.snapshot.card_columns]) + 0.0

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        points, judge = self.card_in(values), self.search.judge
        self.search.offer(points)
        if self.loss_cuts is not None and (cuts := self._violated([self.loss_cuts.at_card(points)], values)):
            return cuts
        accepted = judge.complete(points) is not None
        cuts = self._violated(judge.lazy_cuts, values)
        if not accepted and not cuts and self.surrogate.has_bits:
            return [self.surrogate.exclusion(points)]
        return cuts

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        units = self.surrogate.units
        cuts = [] if self.loss_cuts is None else self.loss_cuts.at_fraction(values[: len(units)] / units)
        return [self.surrogate.magnified(cut) for cut in cuts]

    def proposal(self) -> Floats | None:
        best = self.search.best
        if best is None or best.objective >= self._proposed:
            return None
        self._proposed = best.objective
        return self.surrogate.lift(best.values)

    def _violated(self, cuts: Sequence[Row], values: Floats) -> list[Row]:
        """Keep the cuts violated by more than the solver tolerates: it would ignore the others forever."""
        magnified = map(self.surrogate.magnified, cuts)
        return [cut for cut in magnified if cut.shortfall(values) > 10 * FEASIBILITY_TOLERANCE * max(1, abs(cut.lower))]


def solve_box(search: Search, solver: Solver, box: Floats, method: str, loss_cuts: LossCuts | None) -> bool:
    """Search a box with the solver, and return whether it ran to its end.

    Bounds count for the whole model only if the box is the search's root.
    """
    search.note_step(f"{method} on {solver.name}")
    on_bound = search.raise_bound if box is search.root else lambda bound: search.report()
    first_cuts = [] if loss_cuts is None else loss_cuts.initial(box)
    if search.is_over:
        return not search.clock.expired
    if (narrowed := chained_updates(search, box)) is None:
        on_bound(math.inf)
        return True
    surrogate = Surrogate(search, solver, narrowed)
    surrogate.add_cuts(map(surrogate.magnified, [*first_cuts, *search.judge.lazy_cuts]))
    if method == "minlp":
        surrogate.add_nonlinear_loss()
    if search.snapshot.lazy:
        surrogate.add_bits()
    separator = _Separator(surrogate, loss_cuts)
    inside = solver.lazy_cuts and (method == "lcpa" or (method == "mip" and bool(search.snapshot.lazy)))
    added: set[bytes] = set()
    while True:
        outcome = surrogate.run(on_bound, separator if inside else None)
        found = [_cuts_between_runs(separator, values, added) for values in outcome.solutions]
        on_bound(outcome.bound)
        if not outcome.finished or not found or not found[0] or outcome.bound >= search.cutoff:
            return outcome.finished
        surrogate.add_cuts(cut for cuts in found for cut in cuts)
        if (narrowed := chained_updates(search, surrogate.box)) is not None:
            surrogate.narrow(narrowed)


def _cuts_between_runs(separator: _Separator, values: Floats, added: set[bytes]) -> list[Row]:
    """Return new rows that cut off a solver's solution; none if it stands, or if no row can move the solver."""
    surrogate, search = separator.surrogate, separator.search
    values = np.concatenate([values, np.zeros(len(surrogate.variables) - len(values))])
    points, cuts = separator.card_in(values), separator.cuts_at_incumbent(values)
    if not cuts and search.judge.complete(points) is None:  # the solver's tolerance let it through
        surrogate.add_bits()
        cuts = [surrogate.exclusion(points)]
    keys = [cut.columns.tobytes() + cut.coefficients.tobytes() + np.float64(cut.lower).tobytes() for cut in cuts]
    cuts = [cut for cut, key in zip(cuts, keys, strict=True) if key not in added]
    added.update(keys)
    if cuts and separator.loss_cuts is not None and not search.is_over:
        cuts += map(surrogate.magnified, separator.loss_cuts.around_card(points, surrogate.box))
    return cuts
