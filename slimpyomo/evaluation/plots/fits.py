"""Plots of fitting: along a path of settings, or through the time of one solve."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slimpyomo.drivers.result import LossResult
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import result_of
from slimpyomo.evaluation.measures import TITLES
from slimpyomo.evaluation.plots.axes import axes_for


def plot_size_path(path: pd.DataFrame, ax: Axes | None = None, *, measure: str = "auc") -> Axes:
    """Draw a measure along a `size_path`. Cards that were not proved optimal are crossed.

    Parameters
    ----------
    path : DataFrame
        From `size_path`.
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    measure : str
        "loss", or one of those in `Evaluation.metrics`.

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
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    measure : str
        "accuracy", "loss", or one of those in `Evaluation.metrics`.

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
    result = model if isinstance(model, LossResult) else result_of(model)
    if result is None:
        raise InputError(f"This {type(model).__name__} has no record of a solve. Pass a Result or a fitted estimator.")
    trace = pd.DataFrame(result.trace).replace([np.inf, -np.inf], np.nan)
    ax = axes_for(ax)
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
    ax = axes_for(ax)
    ax.plot(path[setting], path[measure], "o-", label="Training")
    if f"held_out_{measure}" in path:
        ax.plot(path[setting], path[f"held_out_{measure}"], "s-", label="Held out")
    if len(unproved := path[path["status"] != "optimal"]):
        ax.plot(unproved[setting], unproved[measure], "kx", markersize=11, label="Not proved")
    ax.set(xlabel=label, ylabel=titles[measure])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax
