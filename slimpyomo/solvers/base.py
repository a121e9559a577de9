"""What drivers may ask of a solver."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats, Ints

FEASIBILITY_TOLERANCE = 1e-9
# Pyomo's interfaces swap the process's streams and log handlers while they work, so threads take turns.
in_pyomo = threading.RLock()


class Row(NamedTuple):
    """A linear constraint that a `Separator` hands to a solver: ``coefficients @ values[columns] >= lower``.

    Parameters
    ----------
    columns : int array
        Places among the solver's `variables`.
    coefficients : float array
        One for each of those.
    lower : float
        The right-hand side.

    Examples
    --------
    >>> import numpy as np
    >>> from slimpyomo.solvers import Row
    >>> row = Row(np.array([0, 2]), np.array([1.0, 1.0]), 1.0)
    >>> row.shortfall(np.array([0.25, 1.0, 0.25]))
    0.5
    """

    columns: Ints
    coefficients: Floats
    lower: float

    @property
    def key(self) -> tuple[bytes, bytes, float]:
        """A hashable value that equal constraints share."""
        return self.columns.tobytes(), self.coefficients.tobytes(), self.lower

    def shortfall(self, values: Floats) -> float:
        """Measure how far a point is from meeting the constraint.

        Parameters
        ----------
        values : float array
            A value for each of the solver's variables.

        Returns
        -------
        float
            It is above 0 if the point violates the constraint.
        """
        return float(self.lower - self.coefficients @ values[self.columns])


class Outcome(NamedTuple):
    """How a run ended. `Solver.run` returns it.

    Parameters
    ----------
    finished : bool
        Whether the search ran to its end.
    solutions : list of float arrays
        The best comes first. Each follows the order of the solver's `variables`.
    bound : float
        No solution has a lower objective. It is infinity if there is none, and minus infinity if nothing is known.

    Examples
    --------
    >>> import math
    >>> from slimpyomo.solvers import Outcome
    >>> Outcome(finished=True, solutions=[], bound=math.inf)  # the model is infeasible
    Outcome(finished=True, solutions=[], bound=inf)
    """

    finished: bool
    solutions: list[Floats]
    bound: float


class Separator(Protocol):
    """Supplies constraints that the solver's model lacks. Values follow the order of the loaded variables.

    The drivers implement it, and an adapter with `lazy_cuts` calls it from its solver's callback.

    Examples
    --------
    >>> import slimpyomo.solvers
    >>> def at_node(separator: slimpyomo.solvers.Separator, values, is_integer, add_lazy_row):
    ...     rows = separator.cuts_at_incumbent(values) if is_integer else separator.cuts_at_fraction(values)
    ...     for row in rows:
    ...         add_lazy_row(row.columns, row.coefficients, row.lower)
    ...     return is_integer and not rows  # whether the solver may keep the point
    """

    @property
    def carries_the_objective(self) -> bool:
        """Whether the missing constraints decide the objective, so a solver's own cuts and heuristics are useless."""

    @property
    def may_rise_freely(self) -> Sequence[int]:
        """The variables that no missing constraint keeps from rising."""

    @property
    def involved(self) -> Sequence[int]:
        """The other variables that missing constraints may hold."""

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        """Check an integer point.

        Parameters
        ----------
        values : float array
            The point.

        Returns
        -------
        list of Row
            Constraints that it violates. There are none if it is truly feasible.
        """

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        """Look for cuts at a node's LP solution.

        Parameters
        ----------
        values : float array
            The solution.

        Returns
        -------
        list of Row
            Constraints that are worth adding.
        """

    def proposal(self) -> Floats | None:
        """Offer a feasible point that the solver has not been given yet.

        Returns
        -------
        float array or None
            The point, if there is one.
        """


class Run(NamedTuple):
    """The terms of one call to a solver. `Solver.run` receives it.

    Parameters
    ----------
    seconds : float
        The time limit.
    gap : float
        The relative gap at which the solver may stop.
    should_stop : callable
        Call it often, with the solver's current bound, and stop once it returns True.
    start : float array, optional
        A feasible solution to begin from.
    separator : Separator, optional
        It supplies the lazy cuts. Only an adapter with `lazy_cuts` gets one.

    Examples
    --------
    >>> from slimpyomo.solvers import Run
    >>> run = Run(seconds=10, gap=1e-6, should_stop=lambda bound: bound >= 0.4)
    >>> run.should_stop(0.25), run.separator
    (False, None)
    """

    seconds: float
    gap: float
    should_stop: Callable[[float], bool]
    start: Floats | None = None
    separator: Separator | None = None


class Solver(ABC):
    """The adapter for a solver, which holds one minimization model at a time.

    A subclass has `version` and `run`. It keeps to the run's seconds and gap, uses `seed` and one thread, so that
    ties break alike, applies `options`, and prints nothing. With `lazy_cuts` it also calls the run's separator.

    Parameters
    ----------
    name : str
        The name that was asked for.
    seed : int
        The seed of `solve`.
    options : mapping
        The `solver_options` of `solve`.

    Attributes
    ----------
    model : ConcreteModel
        A plain model with linear constraints, once `load` has been called.
    variables : list of Var
        The order of every vector of values.
    lazy_cuts, nonlinear : bool
        Whether the adapter can run `method="lcpa"`, and `method="minlp"`.
    nodes : int
        For the trace, the nodes of the present run so far. An adapter may keep it up to date.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> from slimpyomo.solvers import Outcome, Solver
    >>> class PlainHighs(Solver):
    ...     def version(self):
    ...         return "1"
    ...
    ...     def run(self, run):
    ...         options = {"mip_rel_gap": run.gap, "time_limit": run.seconds, **self.options}
    ...         results = pyo.SolverFactory("highs").solve(self.model, options=options)
    ...         values = [variable.value for variable in self.variables]
    ...         return Outcome(pyo.check_optimal_termination(results), [values], results.problem.lower_bound)
    >>> PlainHighs("plain", seed=0, options={}).version()
    '1'
    """

    lazy_cuts = False
    nonlinear = False
    nodes = 0

    def __init__(self, name: str, seed: int, options: Mapping[str, Any]) -> None:
        self.name, self.seed, self.options = name, seed, dict(options)

    @abstractmethod
    def version(self) -> str | None:
        """Say whether the solver can be used.

        Returns
        -------
        str or None
            The installed version, or None if it cannot.
        """

    def check_options(self) -> None:  # noqa: B027
        """Refuse options that the solver does not know, if it can tell without solving."""

    def check_time_limit(self, seconds: float | None) -> None:  # noqa: B027
        """Refuse a time limit that the solver cannot be told.

        Parameters
        ----------
        seconds : float or None
            The `time_limit` of `solve`.
        """

    def load(self, model: Any, variables: list[Any]) -> None:
        """Take a model.

        Parameters
        ----------
        model : ConcreteModel
            It is minimized by each later `run`.
        variables : list of Var
            It orders every vector of values, and may grow with the model.
        """
        self.model, self.variables = model, variables

    def add_rows(self, constraints: Sequence[Any]) -> None:  # noqa: B027
        """Learn of constraints that were just added to the model.

        Parameters
        ----------
        constraints : list of Constraint
            The new constraints.
        """

    @abstractmethod
    def run(self, run: Run) -> Outcome:
        """Minimize `model.objective`.

        Parameters
        ----------
        run : Run
            The limits of this call.

        Returns
        -------
        Outcome
            Its bound must hold for every solution of the model.
        """


def unbounded_error() -> InputError:
    return InputError("The objective can fall without end. Bound the variables that it holds.")


def as_bound(value: float, infinity: float = 1e20) -> float:
    return math.copysign(math.inf, value) if abs(value) >= infinity else value


def as_values(values: Any) -> Floats:
    return np.array(values, dtype=np.float64)
