"""What the adapters of in-process solvers share: Pyomo's persistent interface, and a guard for callbacks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from pyomo.contrib.solver.common.factory import SolverFactory

from slimpyomo.errors import InputError
from slimpyomo.solvers.base import Solver, in_pyomo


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
