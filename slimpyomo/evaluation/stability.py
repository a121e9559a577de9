"""How much a card changes when it is fitted again on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card
from slimpyomo.cards.score_forms import span
from slimpyomo.data.line_names import in_words


@dataclass(frozen=True, repr=False, eq=False)
class Stability(layout.Printable):
    """What `Evaluation.stability` returns.

    Attributes
    ----------
    columns : DataFrame
        By column, the `share` of the refits that use it.
    lines : DataFrame
        By line: its `column`, its `share` of the refits, and its `least_points` and `most_points` in those.
    risks : DataFrame
        By row, the `low` and the `high` of its risks under the refits, and their `range`. A card that gives no risks
        counts a positive prediction as 1.
    refits, distinct : int
        The number of cards, and of different sets of lines among them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> stability = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3).stability()
    >>> stability.columns["share"].round(2).to_dict()
    {'bmi': 1.0, 's5': 1.0}
    """

    columns: pd.DataFrame
    lines: pd.DataFrame
    risks: pd.DataFrame
    refits: int
    distinct: int
    _risk: str  # in words, or empty if the cards give none

    def __repr__(self) -> str:
        return str(self)

    def _sections(self) -> list[layout.Section]:
        rows = []
        for column, share in self.columns["share"].items():
            for k, line in enumerate(self.lines[self.lines["column"] == column].itertuples()):
                points = "" if np.isnan(line.most_points) else span(f"{line.least_points:+g}", f"{line.most_points:+g}")
                rows.append(["" if k else column, line.Index, "" if k else f"{share:.0%}", f"{line.share:.0%}", points])
        moves = f"{(self.risks['range'] > 0).mean():.1%} of the rows get another prediction from some refit."
        if self._risk:
            median, high, most = 100 * self.risks["range"].quantile([0.5, 0.9, 1])
            moves = (
                f"Between refits, a row's {self._risk} moves by {median:.1f} percentage points at the median,\n"
                f"by {high:.1f} or more in a tenth of the rows, and by {most:.1f} at most."
            )
        title = f"{self.refits} refits gave {layout.counted(self.distinct, 'set')} of lines"
        table = layout.Grid(["Column", "Line", "Column chosen", "Line chosen", "Points"], rows, 2)
        return [title, table, moves] if rows else [title, moves]


def stability_of(cards: Sequence[Card], forecasts: pd.DataFrame, risk: str) -> Stability:
    """`forecasts` has a column for each card."""
    chosen = pd.DataFrame(
        [
            (k, in_words(name, card.cuts), card.cuts[name].column if name in card.cuts else name, _points(card, name))
            for k, card in enumerate(cards)
            for name in card.features
        ],
        columns=["refit", "line", "column", "points"],
    )
    columns = chosen.groupby("column", sort=False).agg(share=("refit", "nunique"))
    lines = chosen.groupby("line", sort=False).agg(
        column=("column", "first"),
        share=("refit", "nunique"),
        least_points=("points", "min"),
        most_points=("points", "max"),
    )
    columns, lines = (
        table.assign(share=table["share"] / len(cards)).sort_values("share", ascending=False, kind="stable")
        for table in (columns, lines)
    )
    low, high = forecasts.min(axis=1).to_numpy(), forecasts.max(axis=1).to_numpy()
    risks = pd.DataFrame({"low": low, "high": high, "range": high - low}, forecasts.index)
    return Stability(columns, lines, risks, len(cards), len({frozenset(card.features) for card in cards}), risk)


def _points(card: Card, line: str) -> float:
    return float(getattr(card, "points", {}).get(line, np.nan))
