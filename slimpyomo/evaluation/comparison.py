"""A card and a challenger on the same rows."""

from typing import Any

import pandas as pd

from slimpyomo.errors import InputError
from slimpyomo.evaluation.challengers import read_challenger
from slimpyomo.evaluation.intervals import checked_level
from slimpyomo.evaluation.measures import as_table
from slimpyomo.evaluation.scoring import evaluate


def compare(
    a: Any,
    b: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    together: Any = None,
    at: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return each measure of a card less that of a challenger, with a paired interval.

    Both score the same rows, so much of the noise cancels. For AUC this is DeLong's method.

    Parameters
    ----------
    a : card, result or fitted estimator
    b : the same, any fitted classifier, array-like or str
        An array, or a column of X by name, has a risk for each row if it lies between 0 and 1, and else a score.
        A score only ranks the rows. If it clearly falls as the card's risk rises, it is read as higher is safer.
        Rows in which it is missing are left out.
    X, y, sample_weight, together
        As in `evaluate`. The rows should be new to both.
    at : optional
        A horizon or a grade, as in `Evaluation.at`. By default, the last horizon that both have, or the middle grade.
    level : float

    Returns
    -------
    DataFrame
        For each measure that both have, the `estimate` of a minus b, from `low` to `high`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> large, small = (sp.RiskScoreClassifier(size).fit(X[:300], y[:300] > 140) for size in (3, 1))
    >>> ev.compare(large, small, X[300:], y[300:] > 140).loc["auc"].round(2).to_dict()
    {'estimate': 0.09, 'low': 0.04, 'high': 0.15}
    """
    first = evaluate(a, X, y, sample_weight=sample_weight, together=together)
    outcome, challenger = first._outcome, read_challenger(b, first._table, first.predictions, first.cards[0])
    if at is None and outcome.horizons and challenger.outcome is not None:
        early, late = (set(one.stages_in(first.predictions)) for one in (outcome, challenger.outcome))
        if not early & late:
            raise InputError("The cards share no horizon. Give one the other's, with recalibrate(horizons=...).")
        at = max(early & late)
    ours, theirs = challenger.measured(outcome.at(first.predictions, at), outcome)
    return as_table({name: ours[name].less(theirs[name]) for name in ours}, checked_level(level))
