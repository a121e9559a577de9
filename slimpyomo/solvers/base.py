"""What drivers may ask of a solver."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from pyomo.contrib.solver.common.factory import SolverFactory

from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats, Ints

FEASIBILITY_TOLERANCE = 1e-9
# Pyomo's interfaces swap the process's streams and log handlers while they work, so threads take turns.
in_pyomo = threading.RLock()


class Row(NamedTuple):
    """coefficients . x[columns] >= lower"""

    columns: Ints
    coefficients: Floats
    lower: float

    @property
    def key(self) -> tuple[bytes, bytes, float]:
        return self.columns.tobytes(), self.coefficients.tobytes(), self.lower

    def shortfall(self, values: Floats) -> float:
        return float(self.lower - self.coefficients @ values[self.columns])


class Outcome(NamedTuple):
    """How a run ended."""

    finished: bool  # the search ran to its end
    solutions: list[Floats]  # the best first
    bound: float  # infinite if there is no solution at all


class Separator(Protocol):
    """Supplies rows that the solver's model lacks. Values follow the order of the loaded variables."""

    @property
    def carries_the_objective(self) -> bool:
        """Whether the missing rows decide the objective, which makes a solver's own cuts and heuristics useless."""

    @property
    def may_rise_freely(self) -> Sequence[int]:
        """The variables that no missing row keeps from rising."""

    @property
    def involved(self) -> Sequence[int]:
        """The other variables that missing rows may hold."""

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        """Return rows that an integer point violates; none if it is truly feasible."""

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        """Return rows worth adding at a node's LP solution."""

    def proposal(self) -> Floats | None:
        """Return a feasible point that the solver has not been given yet."""


class Run(NamedTuple):
    """The terms of one call to a solver."""

    seconds: float
    gap: float
    should_stop: Callable[[float], bool]  # called often, with the solver's current bound
    start: Floats | None = None
    separator: Separator | None = None


class Solver(ABC):
    """The adapter for a solver, which holds one minimization model at a time.

    A subclass has `version` and `run`. It keeps to the run's seconds and gap, uses `seed` and one thread, so that
    ties break alike, applies `options`, and prints nothing. With `lazy_cuts` it also calls the run's separator.
    """

    lazy_cuts = False
    nonlinear = False

    def __init__(self, name: str, seed: int, options: Mapping[str, Any]) -> None:
        self.name, self.seed, self.options = name, seed, dict(options)

    @abstractmethod
    def version(self) -> str | None:
        """Return the installed version, or None if the solver cannot be used."""

    def check_options(self) -> None:  # noqa: B027
        """Refuse options that the solver does not know, if it can tell without solving."""

    def load(self, model: Any, variables: list[Any]) -> None:
        """Take a model. `variables` orders every vector of values, and may grow with the model."""
        self.model, self.variables = model, variables

    def add_rows(self, constraints: Sequence[Any]) -> None:  # noqa: B027
        """Learn of constraints that were just added to the model."""

    @abstractmethod
    def run(self, run: Run) -> Outcome:
        """Minimize `model.objective`. The bound must hold for every solution of the model."""


class PersistentSolver(Solver):
    """A solver that Pyomo's persistent interface keeps in step with the model.

    The search itself is started on the native model. Pyomo's `solve` would capture the terminal, which hides
    progress and deadlocks on a long log.
    """

    interface_name: ClassVar[str]

    def probe(self) -> Any:
        """Return an interface that will only be asked about itself."""
        return SolverFactory(self.interface_name)

    def version(self) -> str | None:
        with in_pyomo:
            interface = self.probe()
            return ".".join(map(str, interface.version())) if interface.available() else None

    def load(self, model: Any, variables: list[Any]) -> None:
        super().load(model, variables)
        with in_pyomo:
            self.interface = SolverFactory(self.interface_name)
            self.interface.set_instance(model)

    def add_rows(self, constraints: Sequence[Any]) -> None:
        with in_pyomo:
            self.interface.add_constraints(list(constraints))

    def update(self) -> None:
        """Pass on any changes to the variables' bounds."""
        with in_pyomo:
            self.interface.update()

    @property
    def native(self) -> Any:
        return self.interface._solver_model

    def native_variables(self) -> list[Any]:
        return [self.interface._pyomo_var_to_solver_var_map[variable] for variable in self.variables]

    @contextmanager
    def naming_option(self, key: str, *errors: type[Exception]) -> Iterator[None]:
        try:
            yield
        except errors as error:
            raise InputError(
                f"{self.name} refuses solver_options[{key!r}] = {self.options[key]!r}. Check the name and the value."
            ) from error


class CallbackGuard:
    """Carries an exception out of a native callback, which would swallow or garble it."""

    def __init__(self, interrupt: Callable[[], Any]) -> None:
        self.interrupt = interrupt
        self.error: BaseException | None = None

    def call(self, action: Callable[..., Any], *arguments: Any, fallback: Any = None) -> Any:
        if self.error is None:
            try:
                return action(*arguments)
            except BaseException as error:
                self.error = error
                self.interrupt()
        return fallback

    def raise_stored(self) -> None:
        if self.error is not None:
            raise self.error


def unbounded_error() -> InputError:
    return InputError("The objective can fall without end. Bound the variables that it holds.")


def as_bound(value: float, infinity: float = 1e20) -> float:
    return math.copysign(math.inf, value) if abs(value) >= infinity else value


def as_values(values: Any) -> Floats:
    return np.array(values, dtype=np.float64)
