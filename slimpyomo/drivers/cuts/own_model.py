"""A user's own model and oracle, as a family that the core can solve."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import VarData

from slimpyomo.cards.layout import Section
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.drivers.core.standard_form import StandardForm, refuse_rewarded_loss
from slimpyomo.drivers.core.verify import added_cuts, certificate, verify
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.cuts.oracle import Oracle
from slimpyomo.drivers.cuts.tangents import Tangents, Touch
from slimpyomo.drivers.result import AddedCut, LossResult
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.variables import foreign_variable_error, is_in
from slimpyomo.solvers.base import Row, Solver
from slimpyomo.solvers.program import Program

# A solver sees the loss and the objective at about this size, so that its tolerances are far below the gap.
_SIZE_FOR_SOLVERS = 300.0
_MOST_ZOOMS = 4
_STEEPEST = 10.0  # the highest loss at which a tangent is taken, in usual losses above what the solver claims


@dataclass(frozen=True, repr=False, kw_only=True)
class CutResult(LossResult):
    """The certificate of `lcpa` or `cpa`. The solution is in the model's variables.

    Attributes
    ----------
    loss : float
        The oracle's value at the solution.
    status, objective, lower_bound, gap, notes, route, seconds, blocks, trace, cuts, edit_cost
        As in `Result`. A maximized objective is negated.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> model = pyo.ConcreteModel()
    >>> model.w, model.loss = pyo.Var(within=pyo.Integers, bounds=(-9, 9)), pyo.Var()
    >>> model.objective = pyo.Objective(expr=model.loss)
    >>> def parabola(w):
    ...     return (w[0] - 2.3) ** 2, 2 * (w - 2.3)
    >>> result = sp.lcpa(model, loss=model.loss, variables=[model.w], oracle=parabola)
    >>> result.status, round(result.lower_bound, 2), result.cuts[0].kind
    ('optimal', 0.09, 'loss')
    """

    cuts: tuple[AddedCut, ...]

    def __repr__(self) -> str:
        return (
            f"<CutResult: {self.status}, objective {self.objective:.6g}, gap {self.gap:.2%}, {len(self.cuts):,} cuts>"
        )

    def _sections(self) -> list[Section]:
        return [
            f"Cutting planes: {len(self.cuts):,} cuts",
            self._certificate("solution", "Loss"),
            *self.notes,
            "The bound holds if the loss is convex.",
        ]


@dataclass(eq=False)
class _OracleStandardForm(StandardForm):
    """The oracle's variables come first, and then the loss."""

    oracle: Oracle

    def key(self, candidate: Floats) -> bytes:
        return candidate.tobytes()

    def settle(self, candidate: Floats) -> tuple[float, list[tuple[Any, Any]]]:
        loss = self.oracle.touch(candidate).loss
        return loss, [(slice(0, len(candidate) + 1), np.append(candidate, loss))]


class _GentleTangents(Tangents):
    """Tangents of limited steepness.

    A loss such as Poisson's can be 1e20 in a corner, where its tangent would ruin a solver's arithmetic.
    """

    def __init__(self, search: Search, reach: Floats) -> None:
        super().__init__(search, search.standard_form.oracle.touch, np.arange(reach.shape[1]), reach.shape[1], reach)
        self.lowest = self.touch(np.clip(0.0, *reach))
        changes = np.abs(self.lowest.gradient * np.minimum(1, reach[HIGH] - reach[LOW]))
        self.size = max(abs(self.lowest.loss), float(changes.max())) or 1.0

    def gentle_cuts(self) -> list[Row]:
        """Return the tangents so far that are not too steep for a loss of the present size."""
        touches = [self.lowest, *(self.touch(point) for point, _ in self.search.tangents)]
        self.search.tangents, self._at_points = [], {}
        most = self.lowest.loss + 10 * _STEEPEST * self.size
        gentle = {touch.point.tobytes(): touch for touch in touches if touch.loss <= most}
        return list(map(self.cut, gentle.values()))

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        return super().at_point(self._short_of(point, values[self.loss]).point, values)

    def at_fraction(self, values: Floats) -> list[Row]:
        touch = self._short_of(np.clip(values[self.point], *self.reach), values[self.loss])
        return [self.cut(touch)] if self.is_worthwhile(touch, values) else []

    def _short_of(self, point: Floats, claimed: float) -> Touch:
        """Step back towards the lowest point seen, to a loss that is moderate, but still above the claimed one.

        The loss rises from there to the point, so the tangent there does too, and cuts off the claim.
        """
        touch, near = self.touch(point), self.lowest.point
        self.lowest = min(self.lowest, touch, key=lambda touch: touch.loss)
        level = max(claimed, self.lowest.loss)
        margin = self.size + level - self.lowest.loss
        for _ in range(60):
            if touch.loss <= level + _STEEPEST * margin:
                break
            if (middle := self.touch((near + touch.point) / 2)).loss > level + margin:
                touch = middle
            else:
                near = middle.point
        return touch


class _OracleMaster(Master):
    def __init__(self, search: Search, solver: Solver, program: Program, tangents: _GentleTangents) -> None:
        size, loss = tangents.size, tangents.loss
        objective = program.cost[loss] * size or (
            abs(search.bound) if size / 100 < abs(search.bound) < math.inf else min(size, 1.0)
        )
        unit, units = _SIZE_FOR_SOLVERS / objective, {loss: _SIZE_FOR_SOLVERS / size}
        super().__init__(
            search, solver, program, tangents.point, unit, cuts=tangents, loss_units=units, bound_source=""
        )
        self.add(tangents.gentle_cuts())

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


def oracle_family(
    algorithm: Callable[[Master], bool], loss: Any, variables: Iterable[Any], oracle: Callable[[Floats], Any]
) -> Family:
    listed = list(_variables_in(variables))
    if not isinstance(loss, VarData) or not listed or len({*map(id, listed), id(loss)}) <= len(listed):
        raise InputError("loss must be one Pyomo variable, and variables must list at least one other, each once.")
    if not callable(oracle):
        raise InputError(f"oracle must be a function that returns the loss and its gradient, not {oracle!r}.")

    def read(linearized: Linearized) -> StandardForm:
        for variable in (*listed, loss):
            if not is_in(linearized.original, variable):
                raise foreign_variable_error("The call", variable)
        if linearized.lazy:
            raise InputError(
                f"{linearized.lazy[0].name} is a LazyConstraint, which needs a card. "
                "Write it as linear constraints, or use solve."
            )
        linearized.refuse_what_only_solve_states()
        standard_form = _OracleStandardForm.read(
            linearized, map(linearized.copy_of, (*listed, loss)), oracle=Oracle(oracle, len(listed))
        )
        refuse_rewarded_loss(loss, standard_form.cost[len(listed)], may_have_floor=True)
        return standard_form

    return Family("tree", read, Search, partial(_run, algorithm), _certify, "solution", "the bounds of the variables")


def _variables_in(given: Any) -> Iterator[Any]:
    if isinstance(given, VarData):
        yield given
    elif isinstance(given, Iterable) and not isinstance(given, str):
        for part in given.values() if isinstance(given, pyo.Var | Mapping) else given:
            yield from _variables_in(part)
    else:
        raise InputError(
            f"variables must list Pyomo variables, and {given!s:.80} is none. "
            "Give it a variable and a constraint of its own."
        )


def _run(algorithm: Callable[[Master], bool], search: Search, solver: Solver, method: str) -> None:
    search.note_step(f"{method} on {solver.name}")
    if (box := _finite_box(search.standard_form)) is None:
        search.raise_bound(math.inf)
        return
    program, count = search.standard_form.with_box(box), search.standard_form.oracle.count
    tangents, is_integer = _GentleTangents(search, box[:, :count]), program.integer[:count]
    search.resolution *= min(1.0, tangents.size * (program.cost[count] or 1.0))
    for values in tangents.on_relaxation(program, box, [tangents.cut(tangents.lowest)], is_root=True):
        search.offer(np.clip(np.where(is_integer, np.round(values[:count]), values[:count]), *tangents.reach) + 0.0)
    # The size of the best loss is not known beforehand. If it is far smaller, the bound is too coarse, so zoom in.
    tangents.size = max(abs(tangents.lowest.loss), tangents.size / 100)
    for _ in range(_MOST_ZOOMS):
        algorithm(_OracleMaster(search, solver, program, tangents))
        if search.is_over or search.best is None or abs(search.best.loss) > tangents.size / 3:
            return
        tangents.size = max(abs(search.best.loss), tangents.size / 1000)


def _finite_box(standard_form: _OracleStandardForm) -> Floats | None:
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


def _certify(search: Search) -> CutResult:
    best, standard_form = search.best, search.standard_form
    assert best is not None
    reach = cast(Floats, _finite_box(standard_form))[:, : len(best.candidate)]
    # A wrong gradient can end the search before any two answers disagree, so ask around the solution too.
    for step in np.vstack([np.eye(len(best.candidate)), -np.eye(len(best.candidate))]):
        if search.is_proved or not search.clock.expired:
            standard_form.oracle.touch(np.clip(best.candidate + step, *reach))
    verify(search, best.values)
    return CutResult(**certificate(search, best.loss), cuts=added_cuts(search))
