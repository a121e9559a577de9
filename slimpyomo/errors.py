"""The errors that slimpyomo raises. Each message names a cause and a remedy."""

import difflib
from collections.abc import Iterable


class SlimPyomoError(Exception):
    """Base of every error that slimpyomo raises on purpose.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> try:
    ...     sp.Dataset([[0], [1]], [1, 1])
    ... except sp.SlimPyomoError as error:
    ...     print(type(error).__name__)
    InputError
    """


class InputError(SlimPyomoError, ValueError):
    """The data, the model or an option cannot be used as given.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> try:
    ...     sp.Scorecard({"fever": 2}, intercept=-1).predict({"cough": 1})
    ... except sp.InputError as error:
    ...     print("fever" in str(error))
    True
    """


class InfeasibleError(SlimPyomoError):
    """No card meets the constraints.

    Parameters
    ----------
    message : str
        The cause and the remedy.
    blocks : list of str
        The names of blocks that conflict. They are kept in the attribute `blocks`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.constraints import MaxSize, Require
    >>> from slimpyomo.models import riskslim_mip
    >>> data = sp.Dataset([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0])
    >>> try:
    ...     sp.solve(riskslim_mip(data, constraints=[MaxSize(1), Require(["x0", "x1"])]))
    ... except sp.InfeasibleError as error:
    ...     print(error.blocks)
    ('max_size', 'require')
    """

    def __init__(self, message: str, blocks: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.blocks = tuple(blocks)


class NoSolutionError(SlimPyomoError):
    """The search was stopped before it found any card that the model allows.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import riskslim_mip
    >>> model = riskslim_mip(sp.Dataset([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0]), intercept=(-9999, 9999))
    >>> model.too_strict = sp.LazyConstraint(lambda card: False)
    >>> try:
    ...     sp.solve(model, time_limit=0.2)
    ... except sp.NoSolutionError:
    ...     print("There is no card yet.")
    There is no card yet.
    """


class SolverUnavailableError(SlimPyomoError):
    """The solver is unknown, not installed, or not licensed for this model.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import riskslim_mip
    >>> try:
    ...     sp.solve(riskslim_mip(sp.Dataset([[0], [1]], [0, 1])), solver="skip")
    ... except sp.SolverUnavailableError as error:
    ...     print("scip" in str(error))
    True
    """


class VerificationError(SlimPyomoError):
    """A solver failed, or its answer did not survive the independent check, so there is no result.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import riskslim_mip
    >>> from slimpyomo.solvers import Outcome, Solver
    >>> class Boaster(Solver):
    ...     def version(self):
    ...         return "1"
    ...
    ...     def run(self, run):
    ...         return Outcome(finished=True, solutions=[], bound=float("inf"))  # "there is no card"
    >>> sp.register_solver("boaster", Boaster)
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> try:
    ...     sp.solve(riskslim_mip(sp.Dataset(X > X.median(), y > 140)), "boaster", "cpa")
    ... except sp.VerificationError:
    ...     print("A known card refutes the solver.")
    A known card refutes the solver.
    """


def suggest(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to a mistyped one, or lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {list_some(by_folded.values())}."


def list_some(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
