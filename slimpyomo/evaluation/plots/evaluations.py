"""Plots of scored rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from slimpyomo.cards.score_forms import span
from slimpyomo.data.checks import integer
from slimpyomo.data.follow_up import incidence
from slimpyomo.errors import InputError
from slimpyomo.evaluation.calibration import calibration_groups
from slimpyomo.evaluation.censoring import follow_up_of, with_known_outcome
from slimpyomo.evaluation.challengers import Challenger
from slimpyomo.evaluation.intervals import wilson
from slimpyomo.evaluation.measures import auc
from slimpyomo.evaluation.plots.axes import GUIDE, axes_for, unit_square, with_legend
from slimpyomo.evaluation.pooling import pooled_places, weights_by
from slimpyomo.evaluation.scoring import Evaluation
from slimpyomo.evaluation.thresholds import rates

Evaluations = Evaluation | Mapping[str, Evaluation]  # several are drawn together, each under its name
_Curve = tuple[str | None, np.ndarray, np.ndarray]
_MOST_MARKERS, _MOST_STEPS = 25, 1000


def plot_reliability(evaluation: Evaluations, ax: Axes | None = None) -> Axes:
    """Draw observed against predicted risk, with 95% intervals. More than 25 distinct risks are pooled into tenths.

    Parameters
    ----------
    evaluation : Evaluation or mapping
        Of a card that gives risks; or several of them by name.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> held_out = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3)
    >>> ev.plot_reliability(held_out).figure.savefig("calibration.png")
    """
    named = {name: one.predictions for name, one in _named(evaluation).items() if "risk" in _rows(one)}
    if not named or len(named) < (len(evaluation) if isinstance(evaluation, Mapping) else 0):
        raise InputError(
            "A reliability plot needs a risk score, but this card only says yes or no. Use plot_roc instead."
        )
    ax = unit_square(ax, "Predicted risk", "Observed risk")
    for name, rows in named.items():
        risk, observed, count = (
            calibration_groups(rows, _MOST_MARKERS).dropna()[["risk", "observed", "effective_rows"]].to_numpy().T
        )
        low, high = wilson(observed, count)
        ax.errorbar(
            risk, observed, np.abs([observed - low, high - observed]), fmt="o-", ms=4, elinewidth=0.8, label=name
        )
    return with_legend(ax, "upper left") if list(named) != [""] else ax


def plot_roc(source: Evaluations | pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw sensitivity against the false positive rate.

    Parameters
    ----------
    source : Evaluation, mapping or DataFrame
        A cross-validation gets a curve for each fold and their mean, several by name get one each, and a
        `weight_path` gets a point for each card.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> held_out = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3)
    >>> ev.plot_roc(held_out).figure.savefig("roc.png")
    """
    if isinstance(source, Evaluation) and source._challengers:
        source = _named(source)
    if isinstance(source, Mapping):
        curves = [
            _mean_curve(f"{name}: {auc(_rows(one)).value:.3f}", _rows(one)) for name, one in _named(source).items()
        ]
    else:
        curves = _path_curves(source) if isinstance(source, pd.DataFrame) else _fold_curves(source)
    ax = unit_square(ax, "False positive rate", "Sensitivity")
    colour = None
    for label, specificity, sensitivity in curves:
        style: dict[str, Any] = {"marker": "o" if len(sensitivity) <= _MOST_MARKERS else "", "markersize": 3.5}
        (line,) = ax.plot(1 - specificity, sensitivity, label=label, color=None if label else colour, **style)
        colour = line.get_color()
        if isinstance(source, Evaluation) and len(curves) > 1:
            line.set(marker="", **({} if label else {"linewidth": 0.8, "alpha": 0.35}))
    if isinstance(source, Evaluation) and "flagged" in source.predictions:
        sensitivity, specificity = source.metrics()["estimate"][["sensitivity", "specificity"]]
        ax.plot(1 - specificity, sensitivity, "kD", markersize=6, fillstyle="none", label="Decision")
    return with_legend(ax, "lower right")


def plot_decision_curve(evaluation: Evaluations, ax: Axes | None = None) -> Axes:
    """Draw the net benefit of acting on the card, against acting on all rows or on none.

    At a threshold t, net benefit is the share of true positives minus t / (1 - t) times that of false ones.
    A risk score flags the rows with a risk of at least t. Any other card flags those that it predicts positive.

    Parameters
    ----------
    evaluation : Evaluation or mapping
        One, or several by name.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> held_out = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3)
    >>> ev.plot_decision_curve(held_out).figure.savefig("benefit.png")
    """
    thresholds, named = np.arange(1, 100) / 100, _named(evaluation)
    odds, ax, rates_of_events = thresholds / (1 - thresholds), axes_for(ax), dict[float, Any]()
    for name, rows in ((name, _rows(one)) for name, one in named.items()):
        risk = rows.get("risk", rows.get("fitted_risk", 1.0 * (rows["margin"] > 0)))
        name = f"{name}, calibrated here" if "fitted_risk" in rows else name
        risks, *sides, _ = weights_by(rows, risk.to_numpy())
        caught, alarms = (np.append(side[::-1].cumsum()[::-1], 0) / rows["weight"].sum() for side in sides)
        first = np.searchsorted(risks, thresholds)
        (line,) = ax.plot(thresholds, caught[first] - odds * alarms[first], label=name or "Card", zorder=3)
        rates_of_events.setdefault(round(caught[0], 3), (caught[0], line.get_color()))
    for k, (rate, colour) in enumerate(rates_of_events.values()):
        style = GUIDE | ({"color": colour} if len(rates_of_events) > 1 else {})
        ax.plot(thresholds, rate - odds * (1 - rate), label=None if k else "Flag all", **style)
    ax.axhline(0, color="0.2", linewidth=1, label="Flag none")
    top = max(rates_of_events) or 1
    ax.set(xlabel="Risk threshold", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * top, 1.15 * top))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return with_legend(ax, "upper right")


def plot_kaplan_meier(evaluation: Evaluation, ax: Axes | None = None, *, groups: int = 5) -> Axes:
    """Draw the Kaplan-Meier risk over time by total, and as rings, the card's mean risk at each horizon.

    Under competing events, the curves are Aalen and Johansen's.

    Parameters
    ----------
    evaluation : Evaluation
        Of a survival card. Totals from different folds cannot be compared, so under cross-validation the rows are
        pooled by their predicted risk.
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    groups : int
        The most curves. Neighbouring totals are pooled into groups of similar weight.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> import slimpyomo as sp
    >>> from slimpyomo import evaluation as ev
    >>> X = pd.DataFrame({"smoker": [1, 1, 1, 1, 0, 0, 0, 0] * 10})
    >>> y = pd.DataFrame({"died": [1, 1, 1, 0, 1, 0, 0, 0] * 10, "years": [1, 2, 4, 5, 4, 3, 6, 7] * 10})
    >>> score = sp.SurvivalScore(horizons=[2, 5]).fit(X, y)
    >>> ev.plot_kaplan_meier(ev.evaluate(score, X, y)).figure.savefig("curves.png")
    """
    if "time" not in _rows(evaluation):
        raise InputError("Kaplan-Meier curves need times to an event. Evaluate a survival card, or use plot_roc.")
    rows, card = evaluation.predictions[evaluation.predictions["weight"] > 0], evaluation.cards[0]
    key, form = ("total", "{:.6g}") if len(evaluation.cards) == 1 else ("risk", "{:.0%}")
    place = pooled_places(rows, rows[key].to_numpy(), integer(groups, "groups", 1, 20))
    horizons, ax = card._outcome.stages_in(rows), axes_for(ax)
    for k, group in reversed(list(rows.groupby(place))):
        times, risks = incidence(follow_up_of(group))
        shown = np.unique(np.linspace(0, len(times) - 1, _MOST_STEPS).astype(int))
        label = f"{span(form.format(group[key].min() + 0), form.format(group[key].max() + 0))} ({len(group):,})"
        colour = colormaps["plasma"](0.85 * k / max(place.max(), 1))
        ax.step([0, *times[shown]], [0, *risks[shown]], where="post", color=colour, label=label)
        predicted = [np.average(group[f"risk_by_{horizon}"], weights=group["weight"]) for horizon in horizons]
        ax.plot(horizons, predicted, "o", color=colour, fillstyle="none", clip_on=False)
    ax.set(ylabel="Risk of the event", xlim=(0, 1.05 * horizons[-1]), ylim=(0, 1))
    ax.set_xlabel(card._outcome.time or "Time", parse_math=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    title = "Total" if key == "total" else f"Risk {evaluation._stage}"
    ax.legend(title=f"{title} (rows)", loc="upper left", frameon=False, fontsize="small", title_fontsize="small")
    return ax


def _fold_curves(evaluation: Evaluation) -> list[_Curve]:
    rows = _rows(evaluation)
    folds = [fold for _, fold in rows.groupby("fold")]
    if len(folds) == 1:
        return [_mean_curve(f"AUC {auc(rows).value:.3f}", rows)]
    mean = _mean_curve(f"AUC {auc(rows).value:.3f}, the mean of {len(folds)} folds", rows)
    return [mean, *((None, *_curve(fold)) for fold in folds)]


def _curve(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    table = rates(*weights_by(rows, rows["total"].to_numpy())[1:3])
    return np.append(table["specificity"], 1), np.append(table["sensitivity"], 0)


def _mean_curve(label: str, rows: pd.DataFrame) -> _Curve:
    """Average the folds' sensitivities at each specificity, weighted by their pairs. The area is then the AUC."""
    folds = [fold for _, fold in rows.groupby("fold")]
    pairs = np.array([(fold["weight"] @ fold["positive"]) * (fold["weight"] @ ~fold["positive"]) for fold in folds])
    if len(folds) == 1 or not pairs.any():
        return label, *_curve(folds[0])
    curves = [_curve(fold) for fold, count in zip(folds, pairs, strict=True) if count]
    knots = np.unique(np.concatenate([specificity for specificity, _ in curves]))
    # A curve may drop straight down at a knot, so read it on both sides.
    sides = np.column_stack([np.nextafter(knots, -1), np.nextafter(knots, 2)]).ravel()
    heights = np.average([np.interp(sides, *curve) for curve in curves], axis=0, weights=pairs[pairs > 0])
    return label, knots.repeat(2), heights


def _path_curves(path: pd.DataFrame) -> list[_Curve]:
    if "sensitivity" not in path or "specificity" not in path:
        raise InputError("plot_roc draws an evaluation, or the table that weight_path returns. Pass one of those.")
    curves: list[_Curve] = []
    for label, prefix in (("Training", ""), ("Held out", "held_out_")):
        names = [f"{prefix}specificity", f"{prefix}sensitivity"]
        if names[0] in path:
            specificity, sensitivity = path.sort_values(names, ascending=[False, True])[names].to_numpy().T
            curves.append((label, specificity, sensitivity))
    return curves


def _named(evaluations: Evaluations) -> dict[str, Evaluation]:
    """An evaluation that is drawn alone brings its challengers."""
    if isinstance(evaluations, Evaluation) and evaluations._challengers:
        others = {name: _as_evaluation(one, evaluations) for name, one in evaluations._challengers}
        evaluations = {"Card": replace(evaluations, _challengers=())} | others
    if not isinstance(evaluations, Mapping):
        return {"": evaluations}
    if not evaluations:
        raise InputError("There is nothing to draw. Pass an evaluation, or several by name.")
    return {f" {name}" if str(name).startswith("_") else str(name): one for name, one in evaluations.items()}


def _rows(evaluation: Evaluation) -> pd.DataFrame:
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"This plot needs scored rows, not a {type(evaluation).__name__}. Pass evaluate(card, X, y).")
    return with_known_outcome(evaluation.predictions)


def _as_evaluation(challenger: Challenger, beside: Evaluation) -> Evaluation:
    """A mere score gets the risks of a logistic curve on these rows, in `fitted_risk`, for the decision curve."""
    rows = challenger.beside(beside.predictions, beside._outcome)[1]
    if challenger.is_a_score and (known := with_known_outcome(rows))["positive"].nunique() == 2:
        curve = make_pipeline(StandardScaler(), LogisticRegression(C=1e4))
        curve.fit(
            known[["total"]],
            known["positive"],
            logisticregression__sample_weight=known["weight"] / known["weight"].mean(),
        )
        rows = rows.assign(fitted_risk=curve.predict_proba(rows[["total"]])[:, 1])
    return replace(beside, predictions=rows, _challengers=())
