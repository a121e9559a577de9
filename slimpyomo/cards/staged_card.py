"""A card whose total sets the odds in each of several stages: periods of follow-up, or steps between grades."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.cards import score_forms
from slimpyomo.cards.bands import Band, count_totals
from slimpyomo.cards.card import checked_intercept
from slimpyomo.cards.layout import Grid, Section, percent_risk, percent_seen
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import Flags
from slimpyomo.errors import InputError

_MOST_TOTALS = 60


@dataclass(frozen=True, repr=False)
class StagedCard(PointsCard):
    """In stage k, the chance of going one way is ``logistic(scale * (total + intercepts[k]))``."""

    intercepts: tuple[float, ...]
    observed: tuple[tuple[float | None, ...], ...] = field(default=(), kw_only=True)

    @property
    @abstractmethod
    def _outcomes(self) -> tuple[Any, ...]:
        """What the card gives a probability for: its horizons, or its grades."""

    @abstractmethod
    def _probabilities(self, totals: Any) -> Floats:
        """Return the probability of each outcome, along a last axis."""

    @abstractmethod
    def _observed_among(self, data: Dataset, rows: Flags) -> Floats: ...

    def _settle_stages(self, stages: int, **own: Any) -> None:
        if len(self.intercepts) != stages:
            raise InputError(f"This card needs {stages} intercepts, not {len(self.intercepts)}.")
        observed = tuple(
            tuple(None if share is None else number(share, "An observed share", 0, 1) for share in shares)
            for shares in vars(self)["observed"]
        )
        self._settle(intercepts=tuple(map(checked_intercept, self.intercepts)), observed=observed, **own)
        if [len(shares) for shares in self.observed] != [len(self._outcomes)] * len(self.bands):
            raise InputError("observed must have a share for each band and outcome.")

    def _counted_by_total(self, data: Dataset, totals: Floats) -> Self:
        bands = count_totals(data, totals, self._edges, _MOST_TOTALS)
        place = np.searchsorted([band.high for band in bands], np.round(totals, 10))[data.merged.index]
        shares = [self._observed_among(data, (place == k) & (data.sample_weight > 0)) for k in range(len(bands))]
        observed = [tuple(None if math.isnan(share) else share for share in row.clip(0, 1).tolist()) for row in shares]
        return replace(self, bands=bands, observed=tuple(observed))

    def _table(self, predicted: str, observed: str) -> pd.DataFrame:
        """Lay out every total that the card can give, or else the training rows' bands, under these prefixes."""
        lines = dict(zip(self.bands, self.observed, strict=True))
        for total in self._possible_totals(_MOST_TOTALS):
            if not any(band.low <= total <= band.high for band in self.bands):
                lines[Band(total, total, 0, 0.0, 0.0)] = (None,) * len(self._outcomes)
        bands = pd.DataFrame(sorted(lines), columns=list(Band._fields))
        shape = len(bands), len(self._outcomes)
        seen = np.array([lines[band] for band in sorted(lines)], dtype=float).reshape(shape)
        return pd.DataFrame(
            {"total": bands["low"], "last_total": bands["high"], "rows": bands["rows"], "weight": bands["weight"]}
            | {
                f"{prefix}{outcome}": values
                for prefix, table in ((predicted, self._probabilities(bands["low"])), (observed, seen))
                for outcome, values in zip(self._outcomes, table.T, strict=True)
            }
        )

    def _body(self, headings: list[str], use: str, formula: str) -> list[Section]:
        """Return the points, the table by total with the observed figures in brackets, and the formula."""
        table, count = self._table("predicted ", "observed "), len(headings)
        rows = []
        for line in table.itertuples(index=False):
            ends = zip(self._probabilities(line.total), self._probabilities(line.last_total), strict=True)
            cells = [score_forms.span(*map(percent_risk, pair)) for pair in ends]
            if self.bands:
                seen = ["-" if math.isnan(share) else percent_seen(share) for share in line[-count:]]
                cells = [
                    f"{line.rows:,}",
                    *(f"{cell} {f'({share})':>7}" for cell, share in zip(cells, seen, strict=True)),
                ]
            rows.append([score_forms.span(f"{line.total + 0:.6g}", f"{line.last_total + 0:.6g}"), *cells])
        intercepts = ", ".join(score_forms.rounded_intercept(intercept, self.scale) for intercept in self.intercepts)
        return [
            *(score_forms.points_table(self, use) if self.points else [f"No items: every total is 0.\n{use}"]),
            *[Grid(["Total", *["Rows"] * bool(self.bands), *headings], rows)] * bool(rows),
            f"{formula} is\n1 / (1 + exp(-{self.scale:.4g} * (total + b))), where b is, in turn: {intercepts}.",
        ]
