"""A user's own model and oracle, as a family that the core can solve."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import VarData

from slimpyomo.cards.layout import Section
from slimpyomo.drivers.core.control import Callback, Control
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.drivers.core.search import Search, Settings
from slimpyomo.drivers.core.standard_form import StandardForm, refuse_rewarded_loss
from slimpyomo.drivers.core.verify import added_cuts, certificate, verify
from slimpyomo.drivers.cuts.by_oracle import Algorithm, OracleStandardForm, checked_best, search_by_cuts
from slimpyomo.drivers.cuts.oracle import Oracle
from slimpyomo.drivers.result import AddedCut, LossResult
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.variables import foreign_variable_error, is_in
from slimpyomo.solvers.base import Solver


@dataclass(frozen=True, repr=False, kw_only=True)
class CutResult(LossResult):
    """The certificate of `lcpa` or `cpa`. The solution is in the model's variables.

    Attributes
    ----------
    loss : float
        The oracle's value at the solution.
    status, objective, lower_bound, gap, notes, route, solver, seconds, blocks, trace, cuts, edit_cost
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


class Call(NamedTuple):
    """The arguments of `lcpa` and `cpa`."""

    model: pyo.ConcreteModel
    loss: Any
    variables: Iterable[Any]
    oracle: Callable[[Floats], Any]
    start: Any
    callback: Callback | None

    def solve(
        self,
        algorithm: Algorithm,
        solver: Solver,
        method: str,
        settings: Settings,
        seconds: float | None,
        verbose: bool | None,
    ) -> CutResult:
        listed = list(_variables_in(self.variables))
        if not isinstance(self.loss, VarData) or not listed or len({*map(id, listed), id(self.loss)}) <= len(listed):
            raise InputError("loss must be one Pyomo variable, and variables must list at least one other, each once.")
        if not callable(self.oracle):
            raise InputError(f"oracle must be a function that returns the loss and its gradient, not {self.oracle!r}.")
        (control := Control(_start_of(self.start, listed), None, self.callback)).check(takes_values=True)
        read, run = partial(self._read, listed), partial(search_by_cuts, algorithm)
        family = Family(
            "tree", read, Search, run, _certify, "solution", "the bounds of the variables", can_resume=False
        )
        return family.solve(self.model, solver, method, settings, seconds, verbose, control)

    def _read(self, listed: list[Any], linearized: Linearized) -> StandardForm:
        for variable in (*listed, self.loss):
            if not is_in(linearized.original, variable):
                raise foreign_variable_error("The call", variable)
        if linearized.lazy:
            raise InputError(
                f"{linearized.lazy[0].name} is a LazyConstraint, which needs a card. "
                "Write it as linear constraints, or use solve."
            )
        linearized.refuse_what_only_solve_states()
        first = map(linearized.copy_of, (*listed, self.loss))
        standard_form = OracleStandardForm.read(linearized, first, oracle=Oracle(self.oracle, len(listed)))
        refuse_rewarded_loss(self.loss, standard_form.cost[len(listed)], may_have_floor=True)
        return standard_form


def _start_of(given: Any, variables: list[Any]) -> Floats | Hints | None:
    """The values in the model are only a hint, which draws no warning if they are refused."""
    if given is None:
        values = [variable.value for variable in variables]
        return None if None in values else Hints(candidates=[np.array(values, np.float64) + 0.0])
    if isinstance(given, Mapping):
        by_name = {str(key): value for key, value in given.items()}
        given = [by_name.get(variable.name, variable.value) for variable in variables]
    try:
        start = np.array(given, np.float64).reshape(len(variables)) + 0.0
    except (TypeError, ValueError):
        start = np.full(1, np.nan)
    if not np.isfinite(start).all():
        raise InputError(f"start must give a number for each of the {len(variables)} variables, in their order.")
    return start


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


def _certify(search: Search) -> CutResult:
    best = checked_best(search)
    verify(search, best.values)
    return CutResult(**certificate(search, best.loss), cuts=added_cuts(search))
