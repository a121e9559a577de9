"""One card for each value of a setting: what size buys, and what sensitivity costs."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sklearn.base import clone

from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of, result_of
from slimpyomo.evaluation.folds import split
from slimpyomo.evaluation.measures import measure
from slimpyomo.evaluation.parallel import Fit, check_estimator, fit_all
from slimpyomo.evaluation.predictions import score
from slimpyomo.evaluation.resampling import held_out
from slimpyomo.evaluation.sample import Sample


def size_path(
    estimator: Any,
    X: Any,
    y: Any,
    sizes: Iterable[int] = (1, 2, 3, 4, 5),
    *,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit a card for each `max_size`. Each fit starts from the earlier cards on the same rows.

    Parameters
    ----------
    estimator, X, y, sample_weight, groups, n_jobs, seed
        As in `cross_validate`.
    sizes : list of int
        The limits to try.
    cv : optional
        As in `cross_validate`. Every size is then tested on the same folds.

    Returns
    -------
    DataFrame
        A line a setting: `max_size`, the `size` used, `status`, `loss`, `gap`, each measure on the training rows,
        with `cv` each measure again as `held_out_auc` and so on, and the `card`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ev.size_path(sp.RiskSLIMClassifier(), X, y > 140, [1, 2, 3])
    >>> path["loss"].round(3).tolist()
    [0.578, 0.536, 0.524]
    """
    return _path("max_size", sizes, estimator, Sample.read(X, y, sample_weight, together=groups), cv, n_jobs, seed)


def complexity_path(
    estimator: Any,
    X: Any,
    y: Any,
    complexities: Iterable[int] = (2, 5, 10, 20, 40),
    *,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit a rule set for each `max_complexity`.

    Parameters
    ----------
    estimator : RuleSetClassifier
        It is cloned, and left as it is.
    complexities : list of int
        The limits to try.
    X, y, cv, sample_weight, groups, n_jobs, seed
        As in `size_path`.

    Returns
    -------
    DataFrame
        As from `size_path`, with the `complexity` that each rule set used.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ev.complexity_path(sp.RuleSetClassifier(), X[["bmi", "s5"]], y > 200, [2, 3])
    >>> path["loss"].round(3).tolist()
    [0.206, 0.188]
    """
    return _path(
        "max_complexity", complexities, estimator, Sample.read(X, y, sample_weight, together=groups), cv, n_jobs, seed
    )


def weight_path(
    estimator: Any,
    X: Any,
    y: Any,
    weights: Iterable[float | str] = (0.2, 0.6, 1.0, 1.4, 1.8),
    *,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit a SLIM card, checklist or rule set for each `positive_weight`. Their error rates trace an ROC curve.

    Parameters
    ----------
    estimator : SLIMClassifier, ChecklistClassifier or RuleSetClassifier
        It is cloned, and left as it is.
    weights : list
        The values of `positive_weight` to try.
    X, y, cv, sample_weight, groups, n_jobs, seed
        As in `size_path`.

    Returns
    -------
    DataFrame
        As from `size_path`, with `positive_weight` in place of `max_size`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ev.weight_path(sp.SLIMClassifier(2), X, y > 140, [0.4, 1.6])
    >>> path["sensitivity"].round(2).tolist()
    [0.25, 0.99]
    """
    return _path(
        "positive_weight", weights, estimator, Sample.read(X, y, sample_weight, together=groups), cv, n_jobs, seed
    )


def _path(
    setting: str, values: Iterable[Any], estimator: Any, sample: Sample, cv: Any, n_jobs: int | None, seed: int
) -> pd.DataFrame:
    check_estimator(estimator)
    names = [name for name in estimator.get_params() if name.rpartition("__")[2] == setting]
    if not names:
        example = "RuleSetClassifier" if setting == "max_complexity" else "SLIMClassifier"
        raise InputError(f"{type(estimator).__name__} has no {setting} to vary. Use one that has, as {example}.")
    values = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    if not values:
        raise InputError(f"A path needs a list of values for {setting}, with at least one in it.")
    folds = [] if cv is None else split(sample, cv, seed)
    variants = [clone(estimator).set_params(**dict.fromkeys(names, value)) for value in values]
    parts = [("the fit", None), *((f"fold {k}", train) for k, (train, _) in enumerate(folds, 1))]
    fits = [
        Fit(f"{part} with {setting}={value!r}", variants[k], rows, follows=k > 0)
        for part, rows in parts
        for k, value in enumerate(values)
    ]
    fitted, lines = fit_all(fits, sample, n_jobs), []
    for k, value in enumerate(values):
        whole, *by_fold = fitted[k :: len(values)]
        card, result = card_of(whole), result_of(whole)
        line = {setting: value, "size": len(card.features)}
        line |= {"complexity": card.complexity} if isinstance(card, RuleSet) else {}
        line |= {name: getattr(result, name, None) for name in ("status", "loss", "gap")}
        line |= measure(score(whole, sample), card._outcome)["estimate"].to_dict()
        if folds:
            line |= held_out(by_fold, folds, sample).metrics()["estimate"].add_prefix("held_out_").to_dict()
        lines.append(line | {"card": card})
    return pd.DataFrame(lines)
