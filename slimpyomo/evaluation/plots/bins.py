"""The characteristic analysis: a column's bins with their rows, event rates and points."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slimpyomo.cards.score_forms import columns_in_order, signed
from slimpyomo.errors import InputError, suggest
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.evaluation.plots.axes import axes_for, shortened

_PANELS_ACROSS, _PANEL_WIDTH = 2, 5.2
_INCHES_A_BIN, _INCHES_AROUND_THEM = 0.24, 1.3


def plot_bins(model: Any, column: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a column's bins: their training rows as bars, their event rates as dots, and their points in the labels.

    Parameters
    ----------
    model : card, result or fitted estimator
        Its card must hold counts of training rows.
    column : str, optional
        By default, all the columns on the card, each in a panel of a new figure.
    ax : Axes, optional
        Where to draw a single column.

    Returns
    -------
    Axes
        The axes that were drawn on, or the first of them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ev.plot_bins(sp.RiskScoreClassifier(3).fit(X, y > 140)).figure.savefig("bins.png")
    """
    card: Any = card_of(model)
    table = card.bins()
    if table.empty or table["rows"].isna().any():
        raise InputError("This card has no counts of training rows by bin. Give it some with slimpyomo.recalibrate.")
    if column is not None:
        if column not in card.inputs:
            raise InputError(f"The card has no column {column!r}. {suggest(column, card.inputs)}")
        return _draw(table[table["column"] == column], axes_for(ax))
    if ax is not None:
        raise InputError("One Axes holds one column. Name the column, or leave ax out to draw them all.")
    names = [one.name for one in columns_in_order(card)] if hasattr(card, "points") else card.inputs
    panels = _panels(len(names), int(table["column"].value_counts().max()))
    for name, panel in zip(names, panels, strict=True):
        _draw(table[table["column"] == name], axes_for(panel))
    return panels[0]


def _panels(count: int, most_bins: int) -> list[Axes]:
    import matplotlib.pyplot as plt

    across = min(count, _PANELS_ACROSS)
    down = math.ceil(count / across)
    size = across * _PANEL_WIDTH, down * (_INCHES_AROUND_THEM + _INCHES_A_BIN * most_bins)
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(down, across, k + 1) for k in range(count)]


def _draw(bins: pd.DataFrame, ax: Axes) -> Axes:
    places, is_value = pd.Series(range(len(bins)), bins.index), bins["kind"] == "value"
    points = ["" if math.isnan(value) else f" ({signed(int(value))})" for value in bins["points"]]
    ax.barh(places, bins["rows"], height=0.7, color=["0.8" if plain else "0.9" for plain in is_value])
    ax.set_yticks(
        places, [shortened(label, 28) + own for label, own in zip(bins["bin"], points, strict=True)], parse_math=False
    )
    ax.set(xlabel="Rows", ylim=(len(bins) - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    title = shortened(bins["column"].iloc[0], 40)
    if bins["rate"].notna().any():
        title += f" (information value {bins['iv'].sum():.2f})"
        rates = ax.twiny()
        rates.plot(bins["rate"][is_value], places[is_value], "o-", color="C3", clip_on=False, in_layout=False)
        rates.plot(bins["rate"][~is_value], places[~is_value], "o", color="C3", clip_on=False, in_layout=False)
        rates.set_xlim(0, min(1.1 * bins["rate"].max(), 1) or 1)
        rates.xaxis.set_major_locator(MaxNLocator(5))
        rates.xaxis.set_major_formatter(PercentFormatter(1))
        rates.tick_params(colors="C3")
        rates.set_xlabel("Event rate", color="C3")
        rates.spines["right"].set_visible(False)
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold", parse_math=False)
    return ax
