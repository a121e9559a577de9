"""A score that is added up by hand."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards import layout, score_forms
from slimpyomo.cards.as_rules import boolean_rules
from slimpyomo.cards.bands import Band
from slimpyomo.cards.card import YesNoCard, checked_intercept
from slimpyomo.cards.credit import CreditScale
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, one_per_row, plain
from slimpyomo.data.raw import Flags, category_key
from slimpyomo.data.targets import unchosen_positive
from slimpyomo.errors import InputError, list_some
from slimpyomo.outcomes.formulas import Formula, Logistic, Steps, evaluate


@dataclass(frozen=True, repr=False)
class Scorecard(PointsCard, YesNoCard):
    """Integer points for a few features.

    A row's total is the sum of its bins' points. It is predicted positive from the `decision_total` up, or without one,
    when ``total + intercept > 0``. On a card of the kind "risk", its risk is ``logistic(scale * (total + intercept))``.

    Attributes
    ----------
    points : dict
        The non-zero points, by feature. For a threshold, they are the step from the bin below it to the bin above.
    offsets : dict
        By column, the points that all its bins have beside those of their lines. An estimator sets them so that each
        column's safest bin scores 0.
    reason_codes : dict
        The codes and wording that `with_reasons` has set.
    intercept, scale : float
    kind : str
        The family of models that the card belongs to, which decides how it prints.
    classes : tuple
        The negative label, then the positive one.
    outcome : str
        The name of the column that held the labels, if it had one.
    columns : tuple of str
        The training columns in order. They name the columns of an array.
    numeric : tuple of str
        The card's features that were not 0/1 in training. The others are yes/no lines.
    cuts : dict
        For features that test a raw column, their test.
    bands : tuple
        The counts behind `risk_table`.
    counts : dict
        By column, the training rows and events in each bin.
    decision_total : float or None
        The least total that is flagged and predicted positive. Some totals of the card must lie on each side of it.
    strata : dict
        If the training rows had strata, the intercept of each. `intercept` is then the one for all rows together.
    credit : CreditScale or None
        The `base`, `odds` and `pdo` that `credit_scale` has set.
    positive_is_a_guess : bool
        Whether the positive label is merely the later in sort order. Such a card takes no credit scale.

    Notes
    -----
    A card cannot be changed. A copy with other points, thresholds or order of labels has no `bands` and no `counts`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.Scorecard({"fever": 2, "cough": 1}, intercept=-2, classes=("cold", "flu"))
    >>> patient = {"fever": 1, "cough": 1}
    >>> card.total(patient).tolist(), card.predict(patient).tolist()
    ([3.0], ['flu'])
    >>> card.predict_proba(patient).round(2).tolist()
    [[0.27, 0.73]]
    """

    KINDS = ("risk", "score", "checklist", "any", "list")

    intercept: float
    kind: str = field(default="risk", kw_only=True)
    decision_total: float | None = field(default=None, kw_only=True)
    strata: Mapping[Any, float] = field(default_factory=dict, kw_only=True)
    credit: CreditScale | None = field(default=None, kw_only=True)
    positive_is_a_guess: bool = field(default=False, kw_only=True, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"strata": {}} | state)

    def __post_init__(self) -> None:
        if self.credit is not None and (not self._gives_risks or not isinstance(self.credit, CreditScale)):
            raise InputError(
                "A credit scale restates the odds of a risk score. Give this card risks with slimpyomo.recalibrate, "
                "and then call credit_scale."
            )
        self._settle(
            intercept=_tidy(self.intercept, "intercept"),
            decision_total=None if self.decision_total is None else _tidy(self.decision_total, "decision_total"),
            strata={plain(label): checked_intercept(intercept) for label, intercept in self.strata.items()},
        )
        self._check_decision_total()

    @property
    def boundary(self) -> float:
        return 0 - self.intercept if self.decision_total is None else math.nextafter(self.decision_total, -math.inf)

    def risk(self, total: Any) -> Floats:
        """Read a risk off the card.

        Parameters
        ----------
        total : number or array-like
            One total, or several.

        Returns
        -------
        float or array
            The risk at each.
        """
        if not self._gives_risks:
            raise InputError(
                "This card was fitted to say yes or no, so it has no risks. "
                "Fit risks to its totals with slimpyomo.recalibrate(card, X, y)."
            )
        return evaluate(Logistic(self.scale, self.intercept), np.asarray(total, dtype=float))

    def predict_proba(self, X: Any, strata: Any = None) -> Floats:
        """Give each label its probability.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.
        strata : array-like, optional
            Each row's stratum. The row then gets that stratum's intercept.

        Returns
        -------
        2-D array
            Two columns: for the negative label, and for the positive one. Only a risk score has them.
        """
        totals = self.total(X)
        if strata is not None:
            codes, labels = pd.factorize(one_per_row(strata, len(totals), "strata"), use_na_sentinel=False)
            totals += np.array([self._intercept_in(label) for label in labels.tolist()])[codes] - self.intercept
        risk = self.risk(totals)
        return np.column_stack([1 - risk, risk])

    def flag(self, X: Any) -> Flags:
        """Pick the rows to act on.

        A card that gives no risks decides by itself, so without a decision total it flags the rows that it predicts
        positive.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        bool array
            Whether each row's total is at least `decision_total`.
        """
        if self.decision_total is None and self._gives_risks:
            raise InputError(
                "This card has no decision total. Fit it with the block DecisionPoint, or choose one from "
                "threshold_table, and set it with dataclasses.replace(card, decision_total=...)."
            )
        return self.total(X) > self.boundary

    def credit_scale(self, base: float = 600, odds: float = 50, pdo: float = 20) -> "Scorecard":
        """Give the card a lender's scale, which it prints, saves and exports. A higher `score` is safer.

        Parameters
        ----------
        base, odds : float
            The score at which the odds of the negative label are so many to 1.
        pdo : float
            The points that double those odds.

        Returns
        -------
        Scorecard
            A new card. This one is left as it is.
        """
        if self.positive_is_a_guess:
            raise unchosen_positive(self.classes, "A credit scale needs to know which label is the bad one")
        return replace(self, credit=CreditScale(base, odds, pdo, is_integer=True))

    def score(self, X: Any) -> Floats:
        """Put rows on the lender's scale that `credit_scale` has set.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        float array
            Each row's credit score. It is an integer if the card was fitted with `credit`.
        """
        if self.credit is None:
            raise InputError("This card has no credit scale. Call credit_scale() first, or use total.")
        return evaluate(self._formulas["score"], self.total(X))

    def with_cutoff(self, score: float) -> "Scorecard":
        """Approve the rows with at least some credit score. The card then flags the others, and predicts them positive.

        Parameters
        ----------
        score : float
            On the card's credit scale.

        Returns
        -------
        Scorecard
            A new card, whose `decision_total` is the least total that is refused.
        """
        if self.credit is None:
            raise InputError("A cutoff is a credit score, and this card has no credit scale. Give it one first.")
        at_zero, per_point = self.credit.of_total(self.scale, self.intercept)
        last = round((number(score, "The cutoff") - at_zero) / per_point, 9)  # total to be approved
        low, high = self._total_range
        if not self.numeric and not low <= last < high:
            raise InputError(
                f"A cutoff of {score:g} would approve {'no' if last < low else 'every'} row: this card's scores run "
                f"from {at_zero + per_point * high:.6g} to {at_zero + per_point * low:.6g}. Choose one between them."
            )
        return replace(self, decision_total=math.nextafter(last, math.inf) if self.numeric else math.floor(last) + 1)

    @property
    def cutoff(self) -> float | None:
        """The least credit score that is approved, if the card has a credit scale and a decision total."""
        if self.credit is None or self.decision_total is None:
            return None
        at_zero, per_point = self.credit.of_total(self.scale, self.intercept)
        return float(at_zero + per_point * (self.boundary if self.numeric else math.ceil(self.decision_total) - 1))

    def in_stratum(self, stratum: Any) -> "Scorecard":
        """Take the plain card for one stratum, to print, export or evaluate.

        Parameters
        ----------
        stratum : label
            One of the keys of `strata`.

        Returns
        -------
        Scorecard
            It has that stratum's intercept, and no counts of training rows.
        """
        if not np.isfinite(intercept := self._intercept_in(stratum)):
            raise InputError(f"The stratum {stratum!r} had one class, so it has no risks of its own. Use this card.")
        return replace(self, intercept=intercept, strata={}, bands=(), counts={})

    def risk_table(self) -> pd.DataFrame:
        """Tabulate the totals that occur in the training rows.

        Past 1,000 distinct totals, neighbours share a line, which then runs from `total` to `last_total`.

        Returns
        -------
        DataFrame
            Each total with its count and its observed rate. A card of the kind "risk" also has the column `risk`.
        """
        bands = pd.DataFrame(self.bands, columns=list(Band._fields))
        table = pd.DataFrame(
            {
                "total": bands["low"],
                "last_total": bands["high"],
                "rows": bands["rows"],
                "weight": bands["weight"],
                "observed": bands["positive_weight"] / bands["weight"],
            }
        )
        if self._gives_risks:
            table.insert(2, "risk", self.risk(bands["low"]))
        return table

    def rules(self) -> RuleSet:
        """Restate the card as Boolean rules. Its items must be yes/no.

        Returns
        -------
        RuleSet
            The shortest rules that predict as this card does.
        """
        return boolean_rules(self)

    def sections(self) -> list[layout.Section]:
        return score_forms.sections(self)

    def __repr__(self) -> str:
        return f"Scorecard({self.points}, intercept={self.intercept}, scale={self.scale:g}, kind={self.kind!r})"

    @property
    def _edges(self) -> tuple[float, ...]:
        """Bands hold their totals to ten decimals, so the decision's edge lies just below it."""
        return (0 - self.intercept, *([] if self.decision_total is None else [round(self.decision_total, 10) - 5e-11]))

    @property
    def _gives_risks(self) -> bool:
        return self.kind == "risk"

    @property
    def _decides(self) -> bool:
        return self._gives_risks and self.decision_total is not None

    def _check_decision_total(self) -> None:
        if self.decision_total is not None and not self.numeric:
            low, high = self._total_range
            if not low < self.decision_total <= high:
                rows = "no" if self.decision_total > high else "every"
                raise InputError(
                    f"decision_total={self.decision_total:g} would flag {rows} row: this card's totals run from "
                    f"{low} to {high}. Give a total between them, not a risk or a credit score."
                )

    def _intercept_in(self, stratum: Any) -> float:
        by_key = {category_key(label): intercept for label, intercept in self.strata.items()}
        if category_key(stratum) not in by_key:
            known = f"Choose from {list_some(self.strata)}" if self.strata else "It was fitted without strata"
            raise InputError(f"The card has no stratum {stratum!r}. {known}, or ask for the risk without one.")
        return by_key[category_key(stratum)]

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        formulas = dict(super()._formulas)
        if self.decision_total is not None:
            formulas["prediction"] = Steps([self.decision_total], self.classes)
        if self._gives_risks:
            formulas["risk"] = Logistic(self.scale, self.intercept)
        if self._decides:
            formulas["flag"] = Steps([self.decision_total], (0, 1))
        if self.credit:
            formulas["score"] = self.credit.of_total(self.scale, self.intercept)
        return formulas


def _tidy(value: Any, name: str) -> float:
    return int(value) if number(value, name).is_integer() else float(value)
