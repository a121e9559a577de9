"""Held-out figures from one table. The whole estimator is fitted again each time, thresholds included."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from slimpyomo.data.checks import integer
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.evaluation.folds import Folds, resample, split
from slimpyomo.evaluation.intervals import checked_level
from slimpyomo.evaluation.measures import measure
from slimpyomo.evaluation.parallel import Fit, check_estimator, fit_all, unproved_gap
from slimpyomo.evaluation.predictions import score, score_unseen
from slimpyomo.evaluation.sample import Positions, Sample
from slimpyomo.evaluation.scoring import Evaluation

_MOST_PRINTED_GROUPS = 20  # sites are worth a table, and patients are not


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    sample_weight: Any = None,
    groups: Any = None,
    subgroups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score each row with a card that was fitted without it. Each fit has the estimator's whole time limit.

    Parameters
    ----------
    estimator
        A slimpyomo estimator, alone or in a pipeline or grid search. It is cloned, and left as it is.
    X, y, sample_weight
        As for its `fit`.
    cv : int, scikit-learn splitter, or iterable of (train, test) positions
        A number gives that many shuffled, stratified folds. No row may be tested twice.
    groups : array-like or str, optional
        Each row's group, such as its patient or site, or the column of X that holds it. A group stays in one fold.
    subgroups : array-like or str, optional
        Subgroups to measure, as `groups` in `evaluate`. They do not affect the folds. By default, the groups.
    n_jobs : int, optional
        Fits to run at once, as in joblib. They share the cores.
    seed : int
        For the shuffle.

    Returns
    -------
    Evaluation
        It holds the out-of-fold predictions, and the card of each fold.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> held_out = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3)
    >>> print(held_out.metrics().loc["auc", "estimate"].round(2))
    0.78
    """
    check_estimator(estimator)
    sample = Sample.read(X, y, sample_weight, groups if subgroups is None else subgroups, together=groups)
    folds = split(sample, cv, seed)
    fits = [Fit(f"fold {k}", estimator, train) for k, (train, _) in enumerate(folds, 1)]
    fitted, tested = fit_all(fits, sample, n_jobs), sample.take(np.sort(np.concatenate([test for _, test in folds])))
    scored = (score_unseen(one, tested) for one in fitted)
    refits = np.column_stack([rows["risk"] if "risk" in rows else 1.0 * (rows["margin"] > 0) for rows in scored])
    count = 0 if sample.together is None else len(set(sample.together))
    return replace(
        held_out(fitted, folds, sample),
        _table=tested.X,
        _refits=pd.DataFrame(refits, tested.index),
        _prints_groups=subgroups is not None or count <= _MOST_PRINTED_GROUPS,
    )


def bootstrap_optimism(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    resamples: int = 100,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
    level: float = 0.95,
) -> pd.DataFrame:
    """Correct the training figures for overfitting, by the bootstrap. This takes ``resamples + 1`` fits.

    Parameters
    ----------
    estimator, X, y, sample_weight, groups, n_jobs, seed
        As in `cross_validate`.
    resamples : int
        Each one draws rows, or whole groups, with replacement within each class.
    level : float
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        By measure: `apparent`, on the training rows; `optimism`, the mean of a card's figure on its resample minus
        that on all the rows; `corrected`, their difference; the `resamples` in which the measure was defined; and
        from `low` to `high`, an interval for the figure that the card fitted on all the rows has on new ones.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> table = ev.bootstrap_optimism(sp.RiskSLIMClassifier(2), X, y > 140, resamples=5)
    >>> table.loc["auc", ["apparent", "corrected"]].round(2).to_dict()
    {'apparent': 0.8, 'corrected': 0.78}
    """
    check_estimator(estimator)
    sample, level = Sample.read(X, y, sample_weight, together=groups), checked_level(level)
    draws = resample(sample, integer(resamples, "resamples", 1), integer(seed, "seed", 0))
    fits = [Fit(f"resample {k}", estimator, rows) for k, rows in enumerate(draws, 1)]
    whole, *refitted = fit_all([Fit("the fit on all rows", estimator), *fits], sample, n_jobs)
    outcome = card_of(whole)._outcome

    def excess(fitted: Any, rows: Positions) -> pd.Series:
        predictions = score_unseen(fitted, sample)
        return measure(predictions.iloc[rows], outcome)["estimate"] - measure(predictions, outcome)["estimate"]

    apparent, low, high = (column for _, column in measure(score(whole, sample), outcome, level).items())
    excesses = pd.DataFrame(map(excess, refitted, draws))
    optimism, count = excesses.mean(), excesses.count()
    # The excesses mimic the error of the apparent figure, but for that of the class sizes, which they hold fixed.
    reach = excesses.std() * np.sqrt(1 + 1 / count) * stats.t.ppf((1 + level) / 2, count - 1)
    table = pd.DataFrame(
        {"apparent": apparent, "optimism": optimism, "corrected": apparent - optimism, "resamples": count}
    )
    ends = {"low": np.minimum(low, apparent - reach), "high": np.maximum(high, apparent + reach)}
    is_share = ~table.index.isin(["slope", "calibration_intercept", "observed_expected", "gini"])
    return table.assign(
        **{name: (end - optimism).mask(is_share, (end - optimism).clip(0, 1)) for name, end in ends.items()}
    )


def held_out(fitted: Sequence[Any], folds: Folds, sample: Sample) -> Evaluation:
    tests = [test for _, test in folds]
    parts = [score_unseen(fitted[k], sample.take(test)).assign(fold=k) for k, test in enumerate(tests)]
    in_order = pd.concat(parts).iloc[np.concatenate(tests).argsort()]
    cards = tuple(map(card_of, fitted))
    return Evaluation(cards[0]._outcome.at(in_order), cards, tuple(map(unproved_gap, fitted)), sample.grouped_by)
