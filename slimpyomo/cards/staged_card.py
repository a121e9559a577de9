"""A card whose total sets the odds in each of several stages: periods of follow-up, or steps between grades."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards import score_forms
from slimpyomo.cards.bands import Band, count_totals
from slimpyomo.cards.card import are_plain, checked_intercept
from slimpyomo.cards.layout import Grid, Section, percent_risk, percent_seen
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.follow_up import checked_horizons
from slimpyomo.errors import InputError
from slimpyomo.outcomes.base import Staged
from slimpyomo.outcomes.formulas import Formula, evaluate

_MOST_TOTALS = 60


@dataclass(frozen=True, repr=False)
class StagedCard(PointsCard):
    """In stage k, the chance of going one way is ``logistic(scale * (total + intercepts[k]))``."""

    intercepts: tuple[float, ...]
    horizons: tuple[float, ...] = field(default=(), kw_only=True)
    time: str = field(default="", kw_only=True)
    competing: tuple[Any, ...] = field(default=(), kw_only=True)
    observed: tuple[tuple[float | None, ...], ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        observed = tuple(
            tuple(None if share is None else number(share, "An observed share", 0, 1) for share in shares)
            for shares in self.observed
        )
        intercepts, horizons = tuple(map(checked_intercept, self.intercepts)), tuple(self.horizons)
        if isinstance(self.competing, str) or not are_plain(self.competing) or set(self.competing) & set(self.classes):
            raise InputError(f"competing must list labels other than the classes, not {self.competing!r}.")
        vars(self)["competing"] = tuple(self.competing)
        self._settle(intercepts=intercepts, observed=observed, horizons=horizons and checked_horizons(horizons))
        if horizons != self.horizons:
            raise InputError(f"A card's horizons must rise, unlike {horizons!r}.")
        if len(intercepts) != len(self._outcome.strata):
            raise InputError(f"This card needs {len(self._outcome.strata)} intercepts, not {len(intercepts)}.")
        if [len(shares) for shares in self.observed] != [len(self._outcome.headings)] * len(self.bands):
            raise InputError("observed must have a share for each band and outcome.")

    def predict(self, X: Any) -> NDArray[Any]:
        """Grade rows, or rank them by their risk.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        array
            Each row's most probable grade. For a time to an event, its total, which rises with every risk.
        """
        totals = self.total(X)
        return evaluate(self._formulas["prediction"], totals) if "prediction" in self._formulas else totals

    def predict_proba(self, X: Any) -> Floats:
        """Give each grade its probability, or each horizon its risk.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        2-D array
            A column for each grade or horizon, from low to high.
        """
        return self._probabilities(self.total(X))

    def risk_table(self) -> pd.DataFrame:
        """Tabulate every total that the card can give, or if there are too many, those of the training rows.

        Returns
        -------
        DataFrame
            Each total with its rows, and for each horizon or grade, its probability and the observed figure.
        """
        keys, lines = self._outcome.headings, dict(zip(self.bands, self.observed, strict=True))
        for total in self._possible_totals(_MOST_TOTALS):
            if not any(band.low <= total <= band.high for band in self.bands):
                lines[Band(total, total, 0, 0.0, 0.0)] = (None,) * len(keys)
        bands = pd.DataFrame(sorted(lines), columns=list(Band._fields))
        seen = np.array([lines[band] for band in sorted(lines)], dtype=float).reshape(len(bands), len(keys))
        return pd.DataFrame(
            {"total": bands["low"], "last_total": bands["high"], "rows": bands["rows"], "weight": bands["weight"]}
            | {
                f"{prefix}{key}": values
                for prefix, table in zip(self._outcome.prefixes, (self._probabilities(bands["low"]), seen), strict=True)
                for key, values in zip(keys, table.T, strict=True)
            }
        )

    def sections(self) -> list[Section]:
        outcome = self._outcome
        use = f"{outcome.table_note} {outcome.observed_note}" if self.bands else outcome.table_note
        no_items: list[Section] = [f"No items: every total is 0.\n{use}"]
        parts = score_forms.points_table(self, use) if self.points else no_items
        if rows := [self._printed(line) for line in self.risk_table().itertuples(index=False)]:
            parts.append(Grid(["Total", *(["Rows"] if self.bands else []), *outcome.headings.values()], rows))
        intercepts = ", ".join(score_forms.rounded_intercept(intercept, self.scale) for intercept in self.intercepts)
        formula = f"1 / (1 + exp(-{self.scale:.4g} * (total + b))), where b is, in turn: {intercepts}."
        return [outcome.title, *parts, f"{outcome.chance} is\n{formula}"]

    def __repr__(self) -> str:
        stages = f"horizons={list(self.horizons)}" if self.horizons else f"classes={list(self.classes)}"
        return f"{type(self).__name__}({self.points}, {stages}, scale={self.scale:g})"

    @cached_property
    def _outcome(self) -> Staged:
        if (outcome := Staged.of_kind(self.kind)) is None:
            raise InputError(f"A card cannot be of the kind {self.kind!r}.")
        return outcome(self.classes, self.outcome, self.horizons, self.time, competing=self.competing)

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return self._outcome.formulas(self.scale, self.intercepts)

    @property
    def _gives_risks(self) -> bool:
        return True

    def _probabilities(self, totals: Any) -> Floats:
        """Return the probability for each horizon or grade, along a last axis."""
        formulas = (self._formulas[f"{self._outcome.prefixes[0]}{key}"] for key in self._outcome.headings)
        return np.stack([evaluate(formula, np.asarray(totals, dtype=float)) for formula in formulas], axis=-1)

    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        return [super()._meaning(line), self.horizons] if self.horizons else super()._meaning(line)

    def _counted_by_total(self, data: Dataset, totals: Floats) -> Self:
        bands = count_totals(data, totals, self._edges, _MOST_TOTALS)
        place = np.searchsorted([band.high for band in bands], np.round(totals, 10))[data.merged.index]
        shares = [
            self._outcome.observed(data.target, (place == k) & (data.sample_weight > 0)) for k in range(len(bands))
        ]
        observed = [tuple(None if math.isnan(share) else share for share in row.clip(0, 1).tolist()) for row in shares]
        return replace(self, bands=bands, observed=tuple(observed))

    def _printed(self, line: Any) -> list[str]:
        """Write a line of the risk table, with the observed figures in brackets."""
        ends = zip(self._probabilities(line.total), self._probabilities(line.last_total), strict=True)
        cells = [score_forms.span(*map(percent_risk, pair)) for pair in ends]
        if self.bands:
            seen = ["-" if math.isnan(share) else percent_seen(share) for share in line[-len(cells) :]]
            cells = [f"{line.rows:,}", *(f"{cell} {f'({share})':>7}" for cell, share in zip(cells, seen, strict=True))]
        return [score_forms.span(f"{line.total + 0:.6g}", f"{line.last_total + 0:.6g}"), *cells]
