"""The picture of a card."""

from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import columns_in_order, signed
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.evaluation.plots.axes import axes_for, shortened

_INCHES_A_BAR, _SPACE_BETWEEN_COLUMNS = 0.19, 0.6


def plot_card(model: Any, ax: Axes | None = None) -> Axes:
    """Draw the points of each of a card's bins; for a rule set, the rows that each rule covers.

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
    labels, points, places = list[str](), list[int](), list[float]()
    for k, column in enumerate(columns_in_order(cast(PointsCard, card))):
        bars = [(f"{column.name}: {one.label}", one.points) for one in column.bins if column.lines]
        if column.per_unit:
            bars.append((f"{column.name}: each unit" if column.is_number else column.name, column.per_unit))
        for label, value in bars:
            places.append(-len(labels) - _SPACE_BETWEEN_COLUMNS * k)
            labels.append(shortened(label, 60))
            points.append(value)
    ax = axes_for(ax, height=1 - _INCHES_A_BAR * min(places, default=0))
    drawn = ax.barh(places, points, height=0.7, color=["C3" if value > 0 else "C0" for value in points])
    ax.bar_label(drawn, list(map(signed, points)), padding=3)
    ax.set_yticks(places, labels, parse_math=False)
    ax.set_ylim(min(places, default=0) - 0.8, 0.8)
    ax.set_xlabel(f"Points towards {card._outcome.direction}", parse_math=False)
    ax.axvline(0, color="0.2", linewidth=1)
    ax.use_sticky_edges = False
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _plot_rules(card: RuleSet, ax: Axes | None) -> Axes:
    if not card.bands:
        raise InputError("This rule set has no counts of training rows, so there is nothing to draw. Print it.")
    table, ax = card.rule_table()[::-1], axes_for(ax)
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
