"""Plots. Each draws on the Matplotlib axes given, or on new ones, and returns them."""

import textwrap
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slimpyomo.cards.card import positive_outcome
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import ordered_lines, span
from slimpyomo.data.checks import whole_number
from slimpyomo.data.cuts import in_words
from slimpyomo.data.follow_up import kaplan_meier
from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.calibration import calibration_groups
from slimpyomo.evaluation.fitted import card_of, result_of
from slimpyomo.evaluation.intervals import wilson
from slimpyomo.evaluation.measures import TITLES, auc
from slimpyomo.evaluation.monitoring import LARGE_PSI, NOTICEABLE_PSI
from slimpyomo.evaluation.pooling import pooled_places, ranking_column, weights_by
from slimpyomo.evaluation.scoring import Evaluation
from slimpyomo.evaluation.stages import stage_in_words, stages_of, with_known_outcome
from slimpyomo.evaluation.thresholds import rates

Evaluations = Evaluation | Mapping[str, Evaluation]  # several are drawn together, each under its name

_GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": "--", "linewidth": 1}
_MOST_MARKERS, _MOST_STEPS = 25, 1000


def plot_card(model: Any, ax: Axes | None = None) -> Axes:
    """Draw a card's points as bars; for a rule set, the rows that each rule covers.

    Parameters
    ----------
    model : card, result or fitted estimator
        The card to draw.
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
    >>> ev.plot_card(sp.RiskScoreClassifier(3).fit(X, y > 140)).figure.savefig("card.png")
    """
    card = card_of(model)
    if isinstance(card, RuleSet):
        return _plot_rules(card, ax)
    lines = ordered_lines(cast(PointsCard, card))[::-1]
    points = [value for _, value in lines]
    ax = _axes(ax)
    bars = ax.barh(range(len(lines)), points, height=0.6, color=["C3" if value > 0 else "C0" for value in points])
    ax.bar_label(bars, [f"{value:+d}" for value in points], padding=3)
    ax.set_yticks(
        range(len(lines)), [textwrap.fill(in_words(name, card.cuts), 32) for name, _ in lines], parse_math=False
    )
    towards = f"a higher {card.outcome or 'grade'}" if card.kind == "ordinal" else positive_outcome(card)
    ax.set_xlabel(f"Points towards {towards}", parse_math=False)
    ax.axvline(0, color="0.2", linewidth=1)
    ax.use_sticky_edges = False
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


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
    named = {name: _risks(one, "A reliability plot") for name, one in _named(evaluation).items()}
    ax = _unit_square(ax, "Predicted risk", "Observed risk")
    for name, rows in named.items():
        risk, observed, count = (
            calibration_groups(rows, _MOST_MARKERS).dropna()[["risk", "observed", "effective_rows"]].to_numpy().T
        )
        low, high = wilson(observed, count)
        ax.errorbar(
            risk, observed, np.abs([observed - low, high - observed]), fmt="o-", ms=4, elinewidth=0.8, label=name
        )
    return _with_legend(ax, "upper left") if isinstance(evaluation, Mapping) else ax


def plot_roc(source: Evaluations | pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw sensitivity against the false positive rate.

    Parameters
    ----------
    source : Evaluation, mapping or DataFrame
        An evaluation gets a curve for each fold, several by name get one each, and a `weight_path` gets a point for
        each card.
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
    if isinstance(source, Mapping):
        curves = [_pooled_curve(name, one) for name, one in _named(source).items()]
    else:
        curves = _path_curves(source) if isinstance(source, pd.DataFrame) else _fold_curves(source)
    ax = _unit_square(ax, "False positive rate", "Sensitivity")
    colour = None
    for label, specificity, sensitivity in curves:
        style: dict[str, Any] = {"marker": "o" if len(sensitivity) <= _MOST_MARKERS else "", "markersize": 3.5}
        (line,) = ax.plot(1 - specificity, sensitivity, label=label, color=None if label else colour, **style)
        colour = line.get_color()
        if isinstance(source, Evaluation) and len(curves) > 1:
            line.set(linewidth=1, alpha=0.7, marker="")
    if isinstance(source, Evaluation) and "flagged" in source.predictions:
        sensitivity, specificity = source.metrics()["estimate"][["sensitivity", "specificity"]]
        ax.plot(1 - specificity, sensitivity, "kD", markersize=6, fillstyle="none", label="Decision")
    return _with_legend(ax, "lower right")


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
    odds, ax, rates_of_events = thresholds / (1 - thresholds), _axes(ax), dict[float, Any]()
    for name, rows in ((name, _rows(one)) for name, one in named.items()):
        risk = rows["risk"] if "risk" in rows else 1.0 * (rows["margin"] > 0)
        risks, *sides, _ = weights_by(rows, risk.to_numpy())
        caught, alarms = (np.append(side[::-1].cumsum()[::-1], 0) / rows["weight"].sum() for side in sides)
        first = np.searchsorted(risks, thresholds)
        (line,) = ax.plot(thresholds, caught[first] - odds * alarms[first], label=name or "Card", zorder=3)
        rates_of_events.setdefault(round(caught[0], 12), line.get_color())
    for k, (rate, colour) in enumerate(rates_of_events.items()):
        style = _GUIDE | ({"color": colour} if len(rates_of_events) > 1 else {})
        ax.plot(thresholds, rate - odds * (1 - rate), label=None if k else "Flag all", **style)
    ax.axhline(0, color="0.2", linewidth=1, label="Flag none")
    top = max(rates_of_events) or 1
    ax.set(xlabel="Risk threshold", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * top, 1.15 * top))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return _with_legend(ax, "upper right")


def plot_drift(table: pd.DataFrame, ax: Axes | None = None, *, column: str | None = None) -> Axes:
    """Draw the stability indices that `drift` returns, or the old and the new rows in each band of one column.

    Parameters
    ----------
    table : DataFrame
        From `drift`.
    column : str, optional
        "total", or a column on the card.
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
    >>> moved = ev.drift(sp.RiskScoreClassifier(2).fit(X, y > 140), X.assign(bmi=X["bmi"] + 5))
    >>> ev.plot_drift(moved, column="bmi").figure.savefig("drift.png")
    """
    if not isinstance(table, pd.DataFrame) or "counts" not in table.attrs:
        raise InputError("plot_drift draws the table that drift returns. Pass that.")
    if column is None:
        ax, labels = _axes(ax), list(table.index)
        bars = ax.barh(range(len(table)), table["psi"], height=0.6, color=np.where(table["alarm"], "C3", "C0"))
        ax.bar_label(bars, fmt="%.3f", padding=3)
        for mark in (NOTICEABLE_PSI, LARGE_PSI):
            ax.axvline(mark, **_GUIDE)
        ax.set(xlabel="Population stability index", xlim=(0, 1.2 * max(LARGE_PSI, table["psi"].max())))
    elif counts := table.attrs["counts"].get(column):
        ax, labels, rows = _axes(ax), list(counts), pd.DataFrame(list(counts.values()))
        for shift, (name, count) in zip((-0.2, 0.2), rows.items(), strict=True):
            ax.barh(rows.index + shift, count / count.sum(), height=0.4, label=f"{name} rows".capitalize())
        ax.set_xlabel("Share of the rows")
        ax.set_ylabel(column, parse_math=False)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        _with_legend(ax, "best")
    else:
        raise InputError(f"There are no counts for {column!r}. Choose from {list_some(table['psi'].dropna().index)}.")
    ax.set_yticks(range(len(labels)), [textwrap.fill(label, 32) for label in labels], parse_math=False)
    ax.invert_yaxis()
    return ax


def plot_kaplan_meier(evaluation: Evaluation, ax: Axes | None = None, *, groups: int = 5) -> Axes:
    """Draw the Kaplan-Meier risk over time by total, and as rings, the card's mean risk at each horizon.

    Parameters
    ----------
    evaluation : Evaluation
        Of a survival card. Totals from different folds cannot be compared, so under cross-validation the rows are
        pooled by their predicted risk.
    groups : int
        The most curves. Neighbouring totals are pooled into groups of similar weight.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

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
    place = pooled_places(rows, rows[key].to_numpy(), whole_number(groups, "groups", 1, 20))
    horizons, ax = stages_of(rows, card), _axes(ax)
    for k, group in reversed(list(rows.groupby(place))):
        times, survival, _ = kaplan_meier(*(group[name].to_numpy() for name in ("time", "event", "weight")))
        shown = np.unique(np.linspace(0, len(times) - 1, _MOST_STEPS).astype(int))
        label = f"{span(form.format(group[key].min() + 0), form.format(group[key].max() + 0))} ({len(group):,})"
        colour = colormaps["plasma"](0.85 * k / max(place.max(), 1))
        ax.step([0, *times[shown]], [0, *1 - survival[shown]], where="post", color=colour, label=label)
        predicted = [np.average(group[f"risk_by_{horizon}"], weights=group["weight"]) for horizon in horizons]
        ax.plot(horizons, predicted, "o", color=colour, fillstyle="none", clip_on=False)
    ax.set(ylabel="Risk of the event", xlim=(0, 1.05 * horizons[-1]), ylim=(0, 1))
    ax.set_xlabel(getattr(card, "time", "") or "Time", parse_math=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    title = "Total" if key == "total" else f"Risk {stage_in_words(rows, card)}"
    ax.legend(title=f"{title} (rows)", loc="upper left", frameon=False, fontsize="small", title_fontsize="small")
    return ax


def plot_size_path(path: pd.DataFrame, ax: Axes | None = None, *, measure: str = "auc") -> Axes:
    """Draw a measure along a `size_path`. Cards that were not proved optimal are crossed.

    Parameters
    ----------
    path : DataFrame
        From `size_path`.
    measure : str
        "loss", or one of those in `Evaluation.metrics`.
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
    >>> path = ev.size_path(sp.RiskSLIMClassifier(), X, y > 140, [1, 2], cv=3)
    >>> ev.plot_size_path(path).figure.savefig("sizes.png")
    """
    return _plot_path(path, ax, measure, "size", "Most items allowed")


def plot_complexity_path(path: pd.DataFrame, ax: Axes | None = None, *, measure: str = "accuracy") -> Axes:
    """Draw a measure along a `complexity_path`. Rule sets that were not proved optimal are crossed.

    Parameters
    ----------
    path : DataFrame
        From `complexity_path`.
    measure : str
        "accuracy", "loss", or one of those in `Evaluation.metrics`.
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
    >>> path = ev.complexity_path(sp.RuleSetClassifier(), X[["bmi", "s5"]], y > 200, [2, 3])
    >>> ev.plot_complexity_path(path).figure.savefig("complexities.png")
    """
    return _plot_path(path, ax, measure, "complexity", "Most rules plus conditions allowed")


def plot_bounds(model: Any, ax: Axes | None = None) -> Axes:
    """Draw the best objective and the lower bound against time.

    Parameters
    ----------
    model : result or fitted estimator
        Its `trace` is drawn.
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
    >>> ev.plot_bounds(sp.RiskScoreClassifier(3).fit(X, y > 140)).figure.savefig("bounds.png")
    """
    result = result_of(model)
    if result is None:
        raise InputError(f"This {type(model).__name__} has no record of a solve. Pass a Result or a fitted estimator.")
    trace = pd.DataFrame(result.trace).replace([np.inf, -np.inf], np.nan)
    ax = _axes(ax)
    for column, label in (("objective", "Best card"), ("lower_bound", "Lower bound")):
        ax.step(trace["seconds"], trace[column], where="post", label=label, marker="o", markevery=[-1])
    ax.set(xlabel="Seconds", ylabel="Objective", xlim=(0, None))
    ax.legend(frameon=False)
    return ax


def _plot_path(path: pd.DataFrame, ax: Axes | None, measure: str, kind: str, label: str) -> Axes:
    if not isinstance(path, pd.DataFrame) or (setting := f"max_{kind}") not in path:
        raise InputError(f"plot_{kind}_path draws the table that {kind}_path returns. Pass that.")
    path = path.join(1 - path.filter(like="error").rename(columns=lambda name: name.replace("error", "accuracy")))
    titles = {
        name: title for name, title in (TITLES | {"accuracy": "Accuracy", "loss": "Loss"}).items() if name in path
    }
    if measure not in titles:
        raise InputError(f"This path has no measure {measure!r}. Choose from {', '.join(titles)}.")
    path = path.sort_values(setting)
    ax = _axes(ax)
    ax.plot(path[setting], path[measure], "o-", label="Training")
    if f"held_out_{measure}" in path:
        ax.plot(path[setting], path[f"held_out_{measure}"], "s-", label="Held out")
    if len(unproved := path[path["status"] != "optimal"]):
        ax.plot(unproved[setting], unproved[measure], "kx", markersize=11, label="Not proved")
    ax.set(xlabel=label, ylabel=titles[measure])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax


def _plot_rules(card: RuleSet, ax: Axes | None) -> Axes:
    if not card.bands:
        raise InputError("This rule set has no counts of training rows, so there is nothing to draw. Print it.")
    table, ax = card.rule_table()[::-1], _axes(ax)
    right = (table["coverage"] * table["precision"]).fillna(0)
    decided, other = card.classes[::-1] if card.kind == "dnf" else card.classes
    ax.barh(range(len(table)), right, height=0.6, color="C3", label=repr(decided))
    ax.barh(range(len(table)), table["coverage"] - right, left=right, height=0.6, color="0.75", label=repr(other))
    ax.set_yticks(range(len(table)), ["\n".join(lines) for lines in card._wrapped(40)[::-1]], parse_math=False)
    ax.set_xlabel(f"Training rows where the rule {'holds' if card.kind == 'dnf' else 'fails'}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend = ax.legend(title=card.outcome, frameon=False)
    for text in (legend.get_title(), *legend.get_texts()):
        text.set_parse_math(False)
    return ax


_Curve = tuple[str | None, np.ndarray, np.ndarray]


def _fold_curves(evaluation: Evaluation) -> list[_Curve]:
    rows = _rows(evaluation)
    folds = [fold for _, fold in rows.groupby("fold")]
    label = f"AUC {auc(rows).value:.3f}" + (f", {len(folds)} folds" if len(folds) > 1 else "")
    return [_curve(None if k else label, fold) for k, fold in enumerate(folds)]


def _pooled_curve(name: str, evaluation: Evaluation) -> _Curve:
    rows = _rows(evaluation)
    return _curve(f"{name}: {auc(rows).value:.3f}", rows)


def _curve(label: str | None, rows: pd.DataFrame) -> _Curve:
    table = rates(*weights_by(rows, rows[ranking_column(rows)].to_numpy())[1:3])
    return label, np.append(table["specificity"], 1), np.append(table["sensitivity"], 0)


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
    if not isinstance(evaluations, Mapping):
        return {"": evaluations}
    if not evaluations:
        raise InputError("There is nothing to draw. Pass an evaluation, or several by name.")
    return {f" {name}" if str(name).startswith("_") else str(name): one for name, one in evaluations.items()}


def _with_legend(ax: Axes, place: Any) -> Axes:
    for text in ax.legend(loc=place, frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax


def _rows(evaluation: Evaluation) -> pd.DataFrame:
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"This plot needs scored rows, not a {type(evaluation).__name__}. Pass evaluate(card, X, y).")
    return with_known_outcome(evaluation.predictions)


def _risks(evaluation: Evaluation, what: str) -> pd.DataFrame:
    if "risk" not in _rows(evaluation):
        raise InputError(f"{what} needs a risk score, but this card only says yes or no. Use plot_roc instead.")
    return evaluation.predictions


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # importing it picks a backend, which the report has no need of

        _, ax = plt.subplots(layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _unit_square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = _axes(ax)
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax
