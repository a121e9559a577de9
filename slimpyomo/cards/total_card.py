"""A card that gives totals, and says nothing of what they predict."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from slimpyomo.cards import score_forms
from slimpyomo.cards.layout import Section
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.data.checks import integer
from slimpyomo.outcomes.formulas import Formula
from slimpyomo.outcomes.unstated import Unstated


@dataclass(frozen=True, repr=False)
class TotalCard(PointsCard):
    """The card of `convex_score_mip`. The loss saw ``scale * (total + intercept)``, and only it knows what that means.

    It prints, saves and exports its totals like any other card. It has no labels and no risks.

    Attributes
    ----------
    points : dict
        The non-zero points, by feature.
    intercept : int
    scale : float
    offsets, reason_codes, kind, classes, outcome, columns, numeric, cuts, bands, counts
        As in `Scorecard`. The labels mean nothing.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.TotalCard({"smoker": 2, "visits": 1}, intercept=-3, scale=0.5, numeric=["visits"])
    >>> card.total({"smoker": 1, "visits": 4}).tolist()
    [6.0]
    """

    KINDS = ("total",)

    intercept: int = 0
    kind: str = field(default="total", kw_only=True)

    def __post_init__(self) -> None:
        self._settle(intercept=integer(self.intercept, "intercept"))

    def predict(self, X: Any) -> NoReturn:
        """Refuse, since the card does not know its outcome.

        Parameters
        ----------
        X : DataFrame or 2-D array
            For these rows, use `total`.

        Returns
        -------
        NoReturn
            It raises an `InputError`.
        """
        self._outcome.refuse()

    def sections(self) -> list[Section]:
        total = f"(total {'-' if self.intercept < 0 else '+'} {abs(self.intercept)})" if self.intercept else "total"
        formula = f"Score = {self.scale:.10g} * {total}"
        parts = score_forms.points_table(self, formula) if self.points else [f"No items: every total is 0.\n{formula}"]
        return ["Score under a loss of your own", *parts]

    def __repr__(self) -> str:
        return f"TotalCard({self.points}, intercept={self.intercept}, scale={self.scale:g})"

    @cached_property
    def _outcome(self) -> Unstated:
        return Unstated(self.classes)

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return {}
