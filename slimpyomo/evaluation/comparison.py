"""Two cards on the same rows."""

from typing import Any

import pandas as pd

from slimpyomo.errors import InputError
from slimpyomo.evaluation.intervals import checked_level
from slimpyomo.evaluation.measures import as_table, statistics
from slimpyomo.evaluation.scoring import evaluate


def compare(
    a: Any, b: Any, X: Any, y: Any, *, sample_weight: Any = None, at: Any = None, level: float = 0.95
) -> pd.DataFrame:
    """Return each measure of one card less that of another, with a paired interval.

    Both cards score the same rows, so much of the noise cancels. For AUC this is DeLong's method.

    Parameters
    ----------
    a, b : card, result or fitted estimator
        They must predict the same outcome.
    X, y, sample_weight
        As in `evaluate`. The rows should be new to both cards.
    at : optional
        A horizon or a grade, as in `Evaluation.at`. By default, the last horizon that both have, or the middle grade.
    level : float

    Returns
    -------
    DataFrame
        For each measure that both cards have, the `estimate` of a minus b, from `low` to `high`.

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
    first, second = (evaluate(model, X, y, sample_weight=sample_weight) for model in (a, b))
    if (type(first._outcome), first._outcome.classes) != (type(second._outcome), second._outcome.classes):
        raise InputError(f"{first.cards[0]!r} and {second.cards[0]!r} predict different outcomes. Compare like cards.")
    if at is None and first._outcome.horizons:
        early, late = (set(one._outcome.stages_in(one.predictions)) for one in (first, second))
        if not early & late:
            raise InputError("The cards share no horizon. Give one the other's, with recalibrate(horizons=...).")
        at = max(early & late)
    ours, theirs = (statistics(one._outcome.at(one.predictions, at), one._outcome) for one in (first, second))
    return as_table({name: ours[name].less(theirs[name]) for name in ours if name in theirs}, checked_level(level))
