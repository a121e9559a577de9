"""The picture of how far new rows have moved."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.monitoring import LARGE_PSI, NOTICEABLE_PSI
from slimpyomo.evaluation.plots.axes import GUIDE, axes_for, shortened, with_legend

_MOST_LABELS = 12


def plot_drift(table: pd.DataFrame, ax: Axes | None = None, *, column: str | None = None) -> Axes:
    """Draw the stability indices that `drift` returns, or the old and the new rows in each bin of one column.

    Parameters
    ----------
    table : DataFrame
        From `drift`. One by period is drawn over time, with a line for the total and for each column that has moved.
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    column : str, optional
        "total", or a column on the card.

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
    if table.index.nlevels > 1:
        return _over_time(table, ax, column)
    if column is None:
        ax, labels = axes_for(ax), list(table.index)
        bars = ax.barh(range(len(table)), table["psi"], height=0.6, color=np.where(table["alarm"], "C3", "C0"))
        ax.bar_label(bars, fmt="%.3f", padding=3)
        for mark in (NOTICEABLE_PSI, LARGE_PSI):
            ax.axvline(mark, **GUIDE)
        ax.set(xlabel="Population stability index", xlim=(0, 1.2 * max(LARGE_PSI, table["psi"].max())))
    elif counts := table.attrs["counts"].get(column):
        ax, labels, rows = axes_for(ax), list(counts), pd.DataFrame(list(counts.values()))
        for shift, (name, count) in zip((-0.2, 0.2), rows.items(), strict=True):
            ax.barh(rows.index + shift, count / count.sum(), height=0.4, label=f"{name} rows".capitalize())
        ax.set_xlabel("Share of the rows")
        ax.set_ylabel(column, parse_math=False)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        with_legend(ax, "best")
    else:
        raise InputError(f"There are no counts for {column!r}. Choose from {list_some(table['psi'].dropna().index)}.")
    ax.set_yticks(range(len(labels)), [textwrap.fill(label, 32) for label in labels], parse_math=False)
    ax.invert_yaxis()
    return ax


def _over_time(table: pd.DataFrame, ax: Axes | None, column: str | None) -> Axes:
    periods, names = table.index.unique(0), list(table.index.unique(1))
    if column is not None and column not in names:
        raise InputError(f"There are no counts for {column!r}. Choose from {list_some(names)}.")
    ax, top = axes_for(ax), 1.15 * max(LARGE_PSI * 1.2, table["psi"].max())
    for ends, colour in (((NOTICEABLE_PSI, LARGE_PSI), "#fdf3d8"), ((LARGE_PSI, top), "#fbe3e0")):
        ax.axhspan(*ends, color=colour, linewidth=0)
    for name in names if column is None else [column]:
        index = table["psi"].xs(name, level=1).to_numpy()
        if name == "total":
            ax.plot(index, "o-", color="k", markersize=4, label=name, zorder=3)
        elif name == column or (index >= NOTICEABLE_PSI).any():
            ax.plot(index, ".-", label=shortened(name, 30))
        else:
            ax.plot(index, color="0.75", linewidth=0.8)
    shown = range(0, len(periods), math.ceil(len(periods) / _MOST_LABELS))
    labels = [str(periods[k]).removesuffix(" 00:00:00") for k in shown]
    ax.set_xticks(shown, labels, rotation=30, ha="right", parse_math=False)
    ax.set(ylabel="Population stability index", ylim=(0, top))
    return with_legend(ax, "upper left")
