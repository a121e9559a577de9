"""The LP relaxation of a factory's model, with its duals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.drivers.scores.logistic.loss import LogisticLoss
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.linear.linearize import linearized
from slimpyomo.models.parts.convex import ConvexLoss
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.formulation import formulation_of
from slimpyomo.solvers.base import in_pyomo

_TOLERANCE, _MOST_ROUNDS = 1e-7, 3000
_STEP = 0.3  # of the way from the best point so far to the LP's, at which a further tangent steadies the rounds


def relaxation(model: pyo.ConcreteModel) -> pyo.ConcreteModel:
    """Solve a model with real variables in place of integers, and return it as a linear program with its duals.

    Its objective is the bound at the root of a textbook search. A curved loss is replaced by its tangents, in the
    constraint list `tangents`, which are added until they meet it to seven digits at the solution.

    Parameters
    ----------
    model : ConcreteModel
        From a factory of scores, at a fixed scale. It is left as it is.

    Returns
    -------
    ConcreteModel
        A solved copy, as from `linearized`. Its suffixes `dual` and `rc` hold the duals and the reduced costs.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> relaxed = sp.relaxation(riskslim_mip(data, points=(-2, 2), constraints=[MaxSize(1)]))
    >>> round(relaxed.objective(), 3), round(relaxed.dual[relaxed.max_size.limit], 2)
    (0.559, -0.06)
    """
    formulation, copy = formulation_of(model), model.clone()
    if formulation.is_scale_free:
        raise formulation.needs_fixed_scale("A linear relaxation")
    for name in formulation.loss_constraints:
        copy.component(name).deactivate()
    relaxed = linearized(copy)
    pyo.TransformationFactory("core.relax_integer_vars").apply_to(relaxed)
    relaxed.dual, relaxed.rc = (pyo.Suffix(direction=pyo.Suffix.IMPORT) for _ in range(2))
    solver, touches = pyo.SolverFactory("highs"), _touches_of(model)
    if touches:
        _add_tangents(relaxed, touches, partial(_solve, solver, relaxed))
    else:
        _solve(solver, relaxed)
    return relaxed


Touches = dict[str, Callable[[Floats], tuple[float, Floats]]]  # by the name of a loss: its value and gradient


def _touches_of(model: Any) -> Touches:
    formulation = model.formulation
    if isinstance(formulation, ConvexLoss):
        return {"loss": partial(formulation.touch, model.data)}
    if not formulation.loss_constraints:
        return {}
    loss = LogisticLoss(formulation, model.data)
    plain: Touches = {"loss": lambda point: loss.touch_plain(point)[1:]}
    return plain | {"penalized_loss": lambda point: loss.touch(point)[1:]} if formulation.ridge else plain


def _add_tangents(relaxed: Any, touches: Touches, solve: Callable[[], None]) -> None:
    relaxed.tangents, variables = pyo.ConstraintList(), [*relaxed.points.values(), relaxed.intercept]
    inner = np.array([np.clip(0.0, *variable.bounds) for variable in variables])

    def cut_at(point: Floats) -> None:
        for name, touch in touches.items():
            value, gradient = touch(point)
            relaxed.tangents.add(
                relaxed.component(name) - weighted_sum(gradient, variables) >= value - gradient @ point
            )

    cut_at(inner)
    main = touches[list(touches)[-1]]
    ceiling = (first := main(inner)[0]) + 10 * max(1.0, abs(first))  # above which a tangent is too steep for an LP
    for _ in range(_MOST_ROUNDS):
        solve()
        outer = np.array([variable.value or 0.0 for variable in variables])
        short = [name for name, touch in touches.items() if _understates(relaxed, name, touch(outer)[0])]
        if not short:
            return
        while not main(outer)[0] <= ceiling:
            outer = (inner + outer) / 2
        between = inner + _STEP * (outer - inner)
        cut_at(outer)
        cut_at(between)
        inner = min(inner, between, key=lambda point: main(point)[0])
    raise InputError("The tangents did not settle on the loss. Rescale very large features, or narrow the points.")


def _understates(relaxed: Any, name: str, value: float) -> bool:
    """Under a ridge nothing holds the plain loss down, so there the tangents soon suffice."""
    return not relaxed.component(name).value >= value - _TOLERANCE * max(1.0, abs(value)) * 2


def _solve(solver: Any, relaxed: Any) -> None:
    with in_pyomo:
        results = solver.solve(relaxed, load_solutions=False)
        if not pyo.check_optimal_termination(results):
            raise InfeasibleError("Even with real points, no card satisfies the model. Relax a block.", ())
        relaxed.solutions.load_from(results)
