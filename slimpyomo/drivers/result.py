"""What `solve` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card

ABSOLUTE_GAP = 1e-9
UNSEEN_LOSS = 5e-7  # in the six decimals that are printed
SCOPE = "The certificate is about training loss on these features. It says nothing about new data."
EDITED = "This card was changed after it was solved for, so it has no certificate."

_ENDINGS = {
    "feasible": "the search ended with a gap",
    "time_limit": "time ran out",
    "interrupted": "the search was interrupted",
}


class TracePoint(NamedTuple):
    """The state of a solve. The loss, the objective and the gap are infinite until there is a card."""

    seconds: float
    loss: float
    objective: float
    lower_bound: float
    gap: float
    searched: float  # a rough share of the branch-and-bound tree, from 0 to 1
    nodes: int = 0  # that the solver has searched so far
    cuts: int = 0  # tangents and lazy cuts so far


def share_searched(trace: Sequence[TracePoint]) -> str:
    """Say how much of the tree is searched, and how long the rest would take at the same pace."""
    last = trace[-1]
    first = next(point for point in trace if point.searched > 0 or point is last)
    share, gained = (
        f"{100 * last.searched:.2g}%" if last.searched < 0.995 else "over 99%",
        last.searched - first.searched,
    )
    if gained <= 0:
        return share
    seconds = (last.seconds - first.seconds) * (1 - last.searched) / gained
    for unit, length, most in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48), ("days", 86400, 365)):
        if seconds < most * length:
            return f"{share}, with roughly {max(seconds / length, 1):.0f} {unit} to go"
    return f"{share}, with years to go"


class Progress(NamedTuple):
    """What a callback is told: a `TracePoint`, and the best card so far, which is None until there is one."""

    seconds: float
    loss: float
    objective: float
    lower_bound: float
    gap: float
    searched: float
    nodes: int
    cuts: int
    card: Card | None
    values: Any = None  # from `lcpa` and `cpa`, which have no card: the best values of the oracle's variables


class AddedCut(NamedTuple):
    """The constraint sum(coefficient * variable) >= lower, with variables by their Pyomo names."""

    kind: str  # "loss" for a tangent plane, "lazy" for a cut from a LazyConstraint
    coefficients: Mapping[str, float]
    lower: float
    at: tuple[float, ...] | None  # where a tangent plane touches the loss: for a score, the points and the intercept


class Certified(layout.Printable):
    """The base of every result. `Result` describes the attributes."""

    status: str
    objective: float
    gap: float
    route: str
    seconds: float
    blocks: tuple[str, ...]
    _checkpoint: Any


@dataclass(frozen=True, repr=False, kw_only=True)
class LossResult(Certified):
    """The certificate of a least loss."""

    status: str
    loss: float
    objective: float
    lower_bound: float
    gap: float
    notes: tuple[str, ...]
    route: str
    seconds: float
    blocks: tuple[str, ...]
    trace: tuple[TracePoint, ...]
    edit_cost: float | None = None
    solver: str | None = ""  # which a result of an early release does not know
    _checkpoint: Any = field(default=None, compare=False)
    _is_a_refit: bool = False
    _open_tie: str = ""  # if the loss is proved least and only the tie-break is open, what a better card would have

    @property
    def _is_partly_searched(self) -> bool:
        return self.status != "optimal" and bool(self.trace) and 0 < self.trace[-1].searched < 1

    def _summary(self, card: object) -> str:
        gap = "only the tie-break is open" if self._open_tie else f"gap {self.gap:.2%}"
        return f"<{type(self).__name__}: {self.status}, loss {self.loss:.6f}, {gap}, {card!r}>"

    def _certificate(self, noun: str, loss: str = "Training loss", penalty: float = 0.0) -> layout.Grid:
        if self._is_a_refit and self.status == "optimal":
            proved = "rules" if noun == "rule set" else "points"
            verdict = f"its {proved} are proved best, but other lines may do better"
        elif self._open_tie:
            verdict = f"no {noun} has a lower loss, but one with {self._open_tie} may do as well"
        elif self.status != "optimal":
            verdict = f"{_ENDINGS[self.status]}, so a better {noun} may exist"
        elif self.gap > 1e-6:
            verdict = f"no {noun} that the model allows beats it by more than {self.gap:.2%}"
        else:
            verdict = f"no {noun} that the model allows has a lower objective"
        status = "optimal on these lines" if self._is_a_refit and self.status == "optimal" else self.status
        facts = [
            [loss, f"{self.loss:.6f}"],
            *([["Ridge penalty", f"{penalty:.6f}"]] if penalty else []),
            ["Objective", f"{self.objective:.6f}"],
            ["Lower bound", f"{self.lower_bound:.6f}"],
            ["Gap", "only the tie-break is open" if self._open_tie else f"{self.gap:.2%}"],
            *([["Searched", share_searched(self.trace)]] if self._is_partly_searched else []),
            ["Constraints", ", ".join(self.blocks) or "none"],
            ["Route", self.route],
            *([] if self.solver == "" else [["Solver", self.solver or "none was needed"]]),
        ]
        return layout.Grid(["Certificate", f"{status}: {verdict}"], facts, labels=2)


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(LossResult):
    """A verified card and its certificate.

    Attributes
    ----------
    scorecard : Scorecard, SurvivalCard, GradeCard or TotalCard
    status : {"optimal", "feasible", "time_limit", "interrupted"}
    loss : float
        The weighted mean training loss, recomputed from the card.
    objective : float
        The loss plus any penalty, prices and block costs.
    penalty : float
        The ridge's part of the objective.
    lower_bound : float
        At most the objective of every card that the model allows.
    gap : float
        (objective - lower_bound) / objective, or 0 if they are within 1e-9.
    least_loss : float
        No card that the model allows has a lower loss.
    least_size : int
        No allowed card with fewer features has a loss as low as this one's.
    notes : tuple of str
        What else there is to say about the card, such as its count of errors.
    route : str
        The steps that the solve took.
    solver : str or None
        The solver that worked on it, or None if the built-in search needed none.
    seconds : float
    blocks : tuple of str
        The active blocks that constrained the card.
    trace : tuple of TracePoint
    cuts : tuple of AddedCut
    edit_cost : float or None
        From `refit`: what the edits have added to the loss.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> result = sp.RiskSLIMClassifier(max_size=3).fit(X, y > 140).result_
    >>> result.status, round(result.objective, 4), round(result.lower_bound, 4)
    ('optimal', 0.5323, 0.5323)
    """

    scorecard: Any
    least_loss: float
    least_size: int
    cuts: tuple[AddedCut, ...]
    penalty: float = 0.0

    def explain_gap(self) -> str:
        """Say what the bound leaves open.

        Returns
        -------
        str
            Sentences on the loss, the errors and the number of features.
        """
        if self.penalty:
            return f"Another allowed card could lower the objective by at most {self.objective - self.lower_bound:.6g}."
        spare, size = self.loss - self.least_loss, len(self.scorecard.points)
        rows = sum(band.weight for band in self.scorecard.bands)
        counts_errors = not self.scorecard._gives_risks and self.scorecard.kind != "total"
        errors = f", or {spare * rows:,.6g} weighted errors" if counts_errors else ""
        better = "No allowed card has a lower loss."
        if spare > ABSOLUTE_GAP + 1e-6 * abs(self.loss) and not self._open_tie:
            better = f"Another allowed card could lower the loss by at most {spare:.6g}{errors}."
        if self.least_size >= size:
            return f"{better} None does as well with fewer features."
        return (
            f"{better} The bound does not rule out one that does as well with {self.least_size} to {size - 1} features."
        )

    def __repr__(self) -> str:
        return self._summary(self.scorecard)

    def _sections(self) -> list[layout.Section]:
        if not self.scorecard.bands:
            return [*self.scorecard.sections(), EDITED]
        return [
            *self.scorecard.sections(),
            self._certificate("card", penalty=self.penalty),
            *self.notes,
            *([] if self.status == "optimal" or self._open_tie else [self.explain_gap()]),
            SCOPE,
        ]
