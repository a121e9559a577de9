"""The search for a model whose loss is known only through an oracle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.drivers.cuts.improvements import Improved
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.cuts.oracle import Oracle
from slimpyomo.drivers.cuts.tangents import Tangents, Touch
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Solver
from slimpyomo.solvers.program import Program

Algorithm = Callable[[Master], bool]

# A solver sees the loss and the objective at about this size, so that its tolerances are far below the gap.
_SIZE_FOR_SOLVERS = 300.0
_MOST_ZOOMS = 4


@dataclass(eq=False)
class OracleStandardForm(StandardForm):
    """The oracle's variables come first, and then the loss. A candidate holds the values of the first."""

    oracle: Oracle

    def key(self, candidate: Floats) -> bytes:
        return candidate.tobytes()

    def settle(self, candidate: Floats) -> tuple[float, list[tuple[Any, Any]]]:
        """The oracle is not asked outside its variables' bounds."""
        low, high = self.box[:, : len(candidate)]
        loss = self.oracle.touch(candidate).loss if ((low <= candidate) & (candidate <= high)).all() else math.inf
        return loss, [(slice(0, len(candidate) + 1), np.append(candidate, loss))]

    def card(self, candidate: Floats) -> Any:
        return candidate.copy()

    def candidate_of(self, card: Any) -> Floats | None:
        return card


class _OracleMaster(Master):
    def __init__(self, search: Search, solver: Solver, program: Program, cuts: Improved) -> None:
        size, loss = cuts.tangents.size, cuts.tangents.loss
        objective = program.cost[loss] * size or (
            abs(search.bound) if size / 100 < abs(search.bound) < math.inf else min(size, 1.0)
        )
        unit, units = _SIZE_FOR_SOLVERS / objective, {loss: _SIZE_FOR_SOLVERS / size}
        super().__init__(
            search, solver, program, cuts.tangents.point, unit, cuts=cuts, loss_units=units, bound_source=""
        )
        self.add([*cuts.tangents.gentle_cuts(), *search.feasibility.lazy_cuts])

    def narrow(self) -> None:
        if (box := self.cuts.narrowed(self.surrogate.box)) is not None:
            self.surrogate.narrow(np.where(self.surrogate.program.integer, box, self.surrogate.box))

    def exclude(self, values: Floats) -> bool:
        standard_form, point = self.search.standard_form, self.point_in(values)
        touch = standard_form.oracle.touch(point)
        claimed = values[len(point)]
        is_real = ~standard_form.integer[self.point]
        if touch.loss < claimed - DEFAULT_GAP * abs(claimed) - 1e-9:
            name = standard_form.variables[len(point)].name
            raise InputError(
                f"A bound or a constraint holds {name} at {claimed:.6g}, where the oracle gives "
                f"{touch.loss:.6g}. The loss may be limited from above only: remove that, or let it be negative."
            )
        if (slopes := touch.gradient * is_real).any():  # cuts approach a limit on the loss from outside, so step in
            fall = 2 * abs(touch.loss - claimed) + 1e-9 * abs(claimed)
            self.offer(np.append(point - fall * slopes / (slopes @ slopes), claimed))
        return not is_real.any() and super().exclude(values)


def search_by_cuts(algorithm: Algorithm, search: Search, solver: Solver, method: str) -> None:
    search.note_step(f"{method} on {solver.name}", solver.name)
    if (box := _finite_box(search.standard_form)) is None:
        search.raise_bound(math.inf)
        return
    program, oracle = search.standard_form.with_box(box), search.standard_form.oracle
    oracle.on_answer = partial(_keep_if_best, search)
    tangents = Tangents(search, oracle.touch, np.arange(oracle.count), oracle.count, box[:, : oracle.count])
    # The first surrogate knows nothing of the loss, so the point nearest zero solves it as well as any.
    tangents.centre = first = oracle.touch(np.clip(0.0, *tangents.reach) + 0.0)
    changes = np.abs(first.gradient * np.minimum(1, tangents.reach[HIGH] - tangents.reach[LOW]))
    tangents.size = max(abs(first.loss), float(changes.max())) or 1.0
    search.resolution *= min(1.0, tangents.size * (program.cost[oracle.count] or 1.0))
    cuts = Improved(tangents, lambda: search.feasibility.program)
    cuts.initial(box, is_root=True)
    # The size of the best loss is not known beforehand. If it is far smaller, the bound is too coarse, so zoom in.
    tangents.size = max(abs(tangents.centre.loss), tangents.size / 100)
    for _ in range(_MOST_ZOOMS):
        (master := _OracleMaster(search, solver, program, cuts)).narrow()
        algorithm(master)
        if search.is_over or search.best is None or abs(search.best.loss) > tangents.size / 3:
            return
        tangents.size = max(abs(search.best.loss), tangents.size / 1000)


def _keep_if_best(search: Search, touch: Touch) -> None:
    """Whatever the oracle was asked about, for whatever reason, may be the best point."""
    standard_form, count = search.standard_form, len(touch.point)
    if (touch.point == np.round(touch.point))[standard_form.integer[:count]].all():
        box = standard_form.box.copy()
        box[:, : count + 1] = np.append(touch.point, touch.loss)
        priced = np.flatnonzero(standard_form.cost)
        least = standard_form.cost[priced] @ standard_form.cheapest_corner(box)[priced] + standard_form.offset
        if least < search.objective:
            search.offer(touch.point + 0.0)


def _finite_box(standard_form: OracleStandardForm) -> Floats | None:
    """Replace each infinite bound of an oracle's variable by its LP bound. None if the model is infeasible."""
    box = standard_form.box.copy()
    for side, column in np.argwhere(np.isinf(box[:, : standard_form.oracle.count])).tolist():
        sign = 1.0 if side == LOW else -1.0
        try:
            bound = standard_form.minimize(sign * np.eye(1, box.shape[1], column)[0], box, integer=False).bound
        except InputError:
            bound = -math.inf
        if bound == -math.inf:
            raise InputError(
                f"{standard_form.variables[column].name} has no finite range, which cuts need. Give it bounds."
            )
        if bound == math.inf:
            return None
        box[side, column] = sign * (
            math.ceil(bound - 1e-6) if standard_form.integer[column] else bound - 1e-9 * abs(bound)
        )
    return None if standard_form.tightened(box) is None else box


def checked_best(search: Search) -> Completion:
    """A wrong gradient can end the search before any two answers disagree, so ask around the solution too."""
    best, oracle = cast(Completion, search.best), search.standard_form.oracle
    reach = cast(Floats, _finite_box(search.standard_form))[:, : oracle.count]
    for step in np.vstack([np.eye(oracle.count), -np.eye(oracle.count)]):
        if search.is_proved or not search.clock.expired:
            oracle.touch(np.clip(best.candidate + step, *reach) + 0.0)
    oracle.compare_with_all(best.candidate)
    return cast(Completion, search.best)
