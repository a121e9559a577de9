"""What happens when the rows from some total upwards are flagged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.card import YesNoCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError
from slimpyomo.evaluation.censoring import with_known_outcome
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.evaluation.intervals import checked_level, wilson
from slimpyomo.evaluation.pooling import design_effect, weights_by
from slimpyomo.evaluation.scoring import Evaluation


def threshold_table(source: Any, *, level: float = 0.95) -> pd.DataFrame:
    """Tabulate what happens if the rows with at least some total are flagged.

    Parameters
    ----------
    source : Evaluation, Scorecard, Result or fitted estimator
        An evaluation gives the table on its rows. The others give it on the training rows, which a card has counted.
    level : float
        Of Wilson's intervals, `sensitivity_low`, `sensitivity_high` and so on. A card that was fitted with weights
        holds too little for them, so they are NaN unless it is evaluated.

    Returns
    -------
    DataFrame
        For each `total`: the share `flagged`, `sensitivity`, `specificity`, `ppv` and `npv`, with their intervals.

    Notes
    -----
    Risk scores also have the `risk` at each total, and any credit `score`.
    Totals from different folds cannot be compared, so for
    cross-validation the first column is `margin`, which is ``scale * (total + intercept)``.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> table = ev.threshold_table(sp.RiskSLIMClassifier(2).fit(X, y > 140))
    >>> print(table[["total", "sensitivity", "specificity"]].round(2))
       total  sensitivity  specificity
    0    0.0         1.00         0.00
    1    2.0         0.86         0.64
    2    4.0         0.48         0.91
    """
    if isinstance(source, Evaluation):
        rows = with_known_outcome(source.predictions)
        key = "total" if len(source.cards) == 1 else "margin"
        cutoffs, positives, negatives, place = weights_by(rows, rows[key].to_numpy())
        table = pd.DataFrame({key: cutoffs})
        if "risk" in rows:
            table["risk"] = rows["risk"].groupby(place).first()
        if key == "total" and "score" in source.cards[0]._formulas:
            table["score"] = source.cards[0]._outputs(cutoffs)["score"]
        squares = weights_by(rows.assign(weight=rows["weight"] ** 2 * design_effect(rows)), rows[key].to_numpy())[1:3]
        return table.join(rates(positives, negatives)).join(_intervals((positives, negatives), squares, level))
    card = card_of(source)
    if not card.bands or not isinstance(card, YesNoCard):
        raise InputError("This card has no yes/no counts of training rows. Use threshold_table(evaluate(card, X, y)).")
    cutoffs, _, count, weights, positives = np.array(card.bands, dtype=float).T
    table = pd.DataFrame({"total": cutoffs})
    if isinstance(card, Scorecard) and card._gives_risks:
        table["risk"] = card.risk(cutoffs)
    if "score" in card._formulas:
        table["score"] = card._outputs(cutoffs)["score"]
    sides = positives, weights - positives
    intervals = _intervals(sides, sides, level)
    return table.join(rates(*sides)).join(intervals if (count == weights).all() else intervals * np.nan)


def rates(positives: Floats, negatives: Floats) -> pd.DataFrame:
    """Return the rates at each cutoff, given the weight of each class there. Cutoffs rise."""
    return pd.DataFrame({name: part / whole for name, (part, whole) in _fractions(positives, negatives).items()})


def _fractions(positives: Floats, negatives: Floats) -> dict[str, tuple[pd.Series, Any]]:
    caught, alarms = (pd.Series(side[::-1].cumsum()[::-1]) for side in (positives, negatives))
    missed, cleared = caught[0] - caught, alarms[0] - alarms
    return {
        "flagged": (caught + alarms, caught[0] + alarms[0]),
        "sensitivity": (caught, caught[0]),
        "specificity": (cleared, alarms[0]),
        "ppv": (caught, caught + alarms),
        "npv": (cleared, cleared + missed),
    }


def _intervals(weights: Sequence[Floats], squares: Sequence[Floats], level: float) -> pd.DataFrame:
    """Take the weight of each class at each cutoff, and the sum of the squares of its rows' weights."""
    of_squares, ends = _fractions(*squares), dict[str, Any]()
    for name, (part, whole) in _fractions(*weights).items():
        with np.errstate(invalid="ignore", divide="ignore"):
            low, high = wilson(part / whole, whole**2 / of_squares[name][1], checked_level(level))
        ends |= {f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame(ends).drop(columns=["flagged_low", "flagged_high"])
