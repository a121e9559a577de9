"""The surrogate MIP that cutting-plane algorithms solve, tied to the search that checks its solutions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Outcome, Row, Run, Separator, Solver
from slimpyomo.solvers.program import Program
from slimpyomo.solvers.surrogate import Surrogate


class Cuts:
    """Supplies constraints, in the variables of the search's model, that cut off nothing better than the best known."""

    carries_the_objective = False  # whether the MIP says next to nothing without them

    is_lavish = False  # whether CPA cuts at all the solutions of a round, and around them

    def initial(self, box: Floats, is_root: bool) -> list[Row]:
        return []

    def narrowed(self, box: Floats) -> Floats | None:
        """Return the part of a box that may hold the best point."""
        return box

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        """Return cuts for a solution with integer values, and the point that it stands for."""
        return []

    def around_point(self, point: Floats, box: Floats) -> list[Row]:
        """Return further cuts, which may save a later solve."""
        return []

    def at_fraction(self, values: Floats) -> list[Row]:
        return []


class Master:
    """The master problem of a cutting-plane algorithm, loaded in a solver.

    Its first columns are those of the search's model. The columns in `point` identify a candidate, and `in_cuts` are
    those that `cuts` may name. Its bound counts for the search only if it has a `bound_source`.
    """

    def __init__(
        self,
        search: Search,
        solver: Solver,
        program: Program,
        point: Ints,
        magnification: float,
        *,
        cuts: Cuts | None = None,
        in_cuts: Iterable[int] = (),
        loss_units: Mapping[int, float] | None = None,
        clock: Clock | None = None,
        bound_source: str | None = None,
    ) -> None:
        self.search, self.point, self.cuts = search, point, cuts or Cuts()
        self.solver, self._nodes_before = solver, search.nodes
        self.clock, self.bound_source = clock or search.clock, bound_source
        units, lazy = np.ones(len(program.cost)), search.standard_form.lazy
        units[list(loss_units or ())] = list((loss_units or {}).values())
        self.may_rise_freely = [] if lazy else list(loss_units or ())
        self.involved = sorted(range(len(units)) if lazy else {*point.tolist(), *in_cuts})
        named = np.arange(len(units)) if cuts or lazy else np.array([*point, *(loss_units or ())], np.int64)
        self.surrogate = Surrogate(program, solver, named, units, magnification, lambda: self.clock.expired)
        self.hides_candidates = False  # whether some that the model allows were kept from the solver
        self._has_digits, self._added, self._proposed = False, set[Any](), math.inf
        if lazy:
            self._add_digits()

    def solve(self, separator: Separator | None = None) -> Outcome:
        """Run the solver, offer its solutions to the search, and take its bound."""
        search = self.search
        if search.is_over:
            return Outcome(False, [], -math.inf)

        def should_stop(bound: float) -> bool:
            self._take_bound(bound)
            return search.is_over or self.clock.expired

        self._nodes_before, self.solver.nodes = search.nodes, 0
        start = None if search.best is None else self.lift(search.best)
        outcome = self.surrogate.run(
            Run(self.clock.remaining, min(0.5 * search.gap_to_close, 1e9), should_stop, start, separator)
        )
        for rank, values in enumerate(outcome.solutions):
            if not (rank and search.best and self.clock.expired):
                self.offer(values)
        self._take_bound(outcome.bound)
        search.report(always=self.cuts.carries_the_objective)
        return outcome

    def offer(self, values: Floats) -> None:
        self.search.offer(self.candidate_in(values))

    def add(self, cuts: Iterable[Row]) -> bool:
        """Give the solver the cuts that it has not had, and return whether there were any."""
        unseen = {cut.key: cut for cut in cuts if cut.key not in self._added}
        self._added.update(unseen)
        self.surrogate.add_cuts(unseen.values())
        return bool(unseen)

    def cuts_against(self, values: Floats) -> list[Row]:
        """Separate an integer solution: by a cut on the loss, or else by lazy cuts, or else by a no-good cut."""
        violated = self.surrogate.violated
        if cuts := violated(self.restated(self.cuts.at_point(self.point_in(values), values)), values):
            return cuts
        is_confirmed = self.is_confirmed(values)
        cuts = violated(self.restated(self.search.feasibility.lazy_cuts), values)
        return cuts if cuts or is_confirmed or not self._has_digits else [self._no_good_cut(values)]

    def cut_off(self, solutions: Sequence[Floats]) -> bool:
        """Add cuts against a finished run's solutions. False if the first is confirmed, or cannot be cut off."""
        solutions = [self.surrogate.with_digits(values) for values in solutions]
        if self.add(self.cuts_against(solutions[0])):
            for values in solutions if self.cuts.is_lavish else ():
                if not self.search.is_over and (cuts := self.cuts_against(values)):
                    self.add([*cuts, *self.restated(self.cuts.around_point(self.point_in(values), self.surrogate.box))])
        # No cut is violated. If the solution is still wrong, a tolerance or a boundary let it through.
        elif self.is_confirmed(solutions[0]) or not self.exclude(solutions[0]):
            return False
        self.narrow()
        return True

    def exclude(self, values: Floats) -> bool:
        self._add_digits()
        return self.add([self._no_good_cut(values)])

    def is_confirmed(self, values: Floats) -> bool:
        """Say whether a solver's solution passes the feasibility check, at the objective that the solver claims."""
        completion = self.search.complete(self.candidate_in(values))
        if completion is None:
            return False
        tolerance = 0.3 * (DEFAULT_GAP * abs(completion.objective) + self.search.resolution)
        return self.surrogate.objective_of(values) >= completion.objective - tolerance

    def is_exhausted(self, outcome: Outcome) -> bool:
        """Say whether a run has left nothing in the program that beats the best, up to the solver's tolerances."""
        search = self.search
        return outcome.finished and (search.is_enough(outcome.bound) or search.gap_at(outcome.bound) <= DEFAULT_GAP)

    def new_incumbent(self) -> Floats | None:
        """Return the search's incumbent as a solution, if the solver has not been given it."""
        best = self.search.best
        if best is None or best.objective >= self._proposed:
            return None
        self._proposed = best.objective
        return self.lift(best)

    def point_in(self, values: Floats) -> Floats:
        program, point = self.surrogate.program, values[self.point]
        point = np.where(program.integer[self.point] | (np.abs(point) < 1e-8), np.round(point), point)
        return np.clip(point, program.box[LOW, self.point], program.box[HIGH, self.point]) + 0.0

    # A family whose program or candidates differ from the model's overrides the next five.

    def candidate_in(self, values: Floats) -> Any:
        return self.point_in(values)

    def lift(self, completion: Completion) -> Floats | None:
        return completion.values

    def restated(self, cuts: Iterable[Row]) -> list[Row]:
        return list(cuts)

    def narrow(self) -> None:
        """Tighten the program between runs."""

    def most_bound(self) -> float:
        """Return the least objective that a candidate kept from the solver may have."""
        return self.search.objective if self.hides_candidates else math.inf

    def _take_bound(self, bound: float) -> None:
        if self.bound_source is not None:
            self.search.raise_bound(min(bound, self.most_bound()), self.bound_source)
        self.search.nodes = self._nodes_before + self.solver.nodes
        self.search.report()

    def _add_digits(self) -> None:
        if not self._has_digits:
            self._has_digits = True
            self.surrogate.add_digits(self.point)

    def _no_good_cut(self, values: Floats) -> Row:
        self.hides_candidates |= self.search.complete(self.candidate_in(values)) is not None
        return self.surrogate.no_good_cut(self.point, values)
