"""Naming a column that predicts the outcome too well. It is often something that was recorded after the outcome."""

import numpy as np

from slimpyomo.cards.card import Card
from slimpyomo.cards.columns import Column

_SUSPECT_AUC = 0.975
_FEWEST_ROWS = 25  # of each class. On fewer, the best of many columns may get there by luck.


def likely_leaks(card: Card) -> list[str]:
    """Such a column is always chosen, so the card's own counts will show it."""
    areas = {name: _auc_alone(column) for name, column in card._columns.items() if column.is_counted}
    return [
        f"{name!r} predicts the outcome almost perfectly by itself, with an AUC of {area:.3f}, so it is a likely leak. "
        "Check that it is known before the outcome is, and if not, leave it out."
        for name, area in areas.items()
        if area >= _SUSPECT_AUC and card._outcome.has_events
    ]


def _auc_alone(column: Column) -> float:
    rows, events = np.array([(one.rows, one.events) for one in column.all_bins if one.rows], np.float64).T
    order = np.argsort(events / rows)
    events, others = events[order], (rows - events)[order]
    if min(events.sum(), others.sum()) < _FEWEST_ROWS:
        return 0.5
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))
