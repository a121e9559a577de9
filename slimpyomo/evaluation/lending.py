"""A lender's decision, in the units of the credit score."""

from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError
from slimpyomo.evaluation.intervals import checked_level, wilson
from slimpyomo.evaluation.pooling import design_effect, weights_by
from slimpyomo.evaluation.scoring import Evaluation

_LEAST_SHARE = 0.02  # of the rows, in the group that others are compared with


def cutoff_table(evaluation: Evaluation) -> pd.DataFrame:
    """Tabulate what happens if the rows with at least some credit score are approved.

    Parameters
    ----------
    evaluation : Evaluation
        Of a card with a credit scale.

    Returns
    -------
    DataFrame
        By rising `score`: the `approval_rate`, the `bad_rate` among the approved, and the share of all the bad rows
        that is refused, `bads_refused`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo import evaluation as ev
    >>> card = sp.Scorecard({"late": 1}, intercept=-1).credit_scale(600, 1, 20)
    >>> tested = ev.evaluate(card, [[0], [0], [0], [1]], [0, 0, 1, 1])
    >>> print(ev.cutoff_table(tested).reset_index().round(2))
        score  approval_rate  bad_rate  bads_refused
    0  600.00           1.00      0.50           0.0
    1  628.85           0.75      0.33           0.5
    """
    rows = _scored(evaluation)
    scores, bad, good, _ = weights_by(rows, rows["score"].to_numpy())
    bad_above, above = bad[::-1].cumsum()[::-1], (bad + good)[::-1].cumsum()[::-1]
    with np.errstate(invalid="ignore"):
        rates = {
            "approval_rate": above / above[0],
            "bad_rate": bad_above / above,
            "bads_refused": 1 - bad_above / bad_above[0],
        }
    return pd.DataFrame(rates, pd.Index(scores.round(2), name="score"))


def approvals(
    evaluation: Evaluation, by: Any = None, *, cutoff: float | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Compare the approval rates of groups.

    Parameters
    ----------
    evaluation : Evaluation
        Of a card with a credit scale.
    by : str or array-like, optional
        As in `Evaluation.subgroups`.
    cutoff : float, optional
        The least score that is approved. By default, the card's own.
    level : float
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        By group: its `rows`, its `approval_rate`, the `bad_rate` among its approved, and its adverse `impact_ratio`
        from `low` to `high`. That is its approval rate over the highest one, among groups of 2% of the rows or more.
        By custom, a ratio under 0.8 calls for a closer look.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo import evaluation as ev
    >>> card = sp.Scorecard({"late": 1}, intercept=-1).credit_scale(600, 1, 20).with_cutoff(610)
    >>> tested = ev.evaluate(card, [[0], [0], [0], [1]], [0, 0, 1, 1], groups=["a", "a", "b", "b"])
    >>> ev.approvals(tested)["impact_ratio"].to_dict()
    {'a': 1.0, 'b': 0.5}
    """
    rows, level = _scored(evaluation, by, needs_groups=True), checked_level(level)
    if cutoff is None and "flagged" not in rows:
        raise InputError("This card has no cutoff. Pass one, or set it with the card's with_cutoff.")
    is_approved = ~rows["flagged"] if cutoff is None else rows["score"] >= number(cutoff, "cutoff") - 1e-9
    weight, approved = rows["weight"], rows["weight"] * is_approved
    parts = {
        "rows": 1,
        "weight": weight,
        "squares": weight**2,
        "approved": approved,
        "bad": approved * rows["positive"],
    }
    sums = pd.DataFrame(parts).set_axis(rows["group"].to_numpy()).groupby(level=0).sum().rename_axis("group")
    rate = sums["approved"] / sums["weight"]
    best = rate[sums["weight"] >= min(_LEAST_SHARE * weight.sum(), sums["weight"].max())].idxmax()
    low, high = _ratio_interval(
        rate, sums["weight"] ** 2 / sums["squares"] / design_effect(rows, is_approved), best, level
    )
    table = pd.DataFrame({"rows": sums["rows"], "approval_rate": rate, "bad_rate": sums["bad"] / sums["approved"]})
    return table.assign(impact_ratio=rate / rate[best], low=low, high=high)


def scores_of(evaluation: Evaluation) -> Floats:
    """Each fold's card gives its own scores."""
    rows, scores = evaluation.predictions, np.empty(len(evaluation.predictions))
    for fold, card in enumerate(evaluation.cards):
        if not isinstance(card, Scorecard) or card.credit is None:
            raise InputError("This card has no credit scale. Fit it with credit=, or use threshold_table.")
        own = (rows["fold"] == fold).to_numpy()
        scores[own] = card._outputs(rows["total"].to_numpy()[own])["score"]
    return scores.round(9)


def _scored(evaluation: Evaluation, by: Any = None, needs_groups: bool = False) -> pd.DataFrame:
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"This table needs scored rows, not a {type(evaluation).__name__}. Pass evaluate(card, X, y).")
    rows = (evaluation._grouped(by) if needs_groups else evaluation.predictions).assign(score=scores_of(evaluation))
    return rows[rows["weight"] > 0]


def _ratio_interval(rate: pd.Series, rows: pd.Series, best: Any, level: float) -> tuple[pd.Series, pd.Series]:
    """Combine the two Wilson intervals on a log scale (Donner and Zou, 2012)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        down, up = (np.log(end / rate) for end in wilson(rate, rows, level))
        ratio, is_best = rate / rate[best], rate.index == best
        low, high = ratio * np.exp(-np.hypot(down, up[best])), ratio * np.exp(np.hypot(up, down[best]))
    return low.mask(is_best), high.mask(is_best)
