"""The time to an event. Its stages are the periods that end at the horizons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import (
    FollowUp,
    checked_horizons,
    of_periods,
    place_of_horizon,
    read_horizons,
    require_follow_up,
    risks_by,
)
from slimpyomo.data.raw import Flags
from slimpyomo.data.targets import Target, is_follow_up, read_target, statuses_among
from slimpyomo.data.trials import Places, Trials
from slimpyomo.errors import InputError, list_some
from slimpyomo.outcomes.base import CALIBRATION, Staged, require_two_labels
from slimpyomo.outcomes.formulas import Formula, Logistic, OneLess, Product


@dataclass(frozen=True)
class Survival(Staged):
    """`classes` holds the label of no event, and then that of the event."""

    kind, model_name, stratum_noun = "survival", "Survival score", "period"
    has_times = True
    measures = ("concordance", "auc", *CALIBRATION, "ks", "gini")
    chance = "For a row that begins a period without the event, the chance of it within that period"
    table_note = "The table gives the risk by each time."
    usual_stage_note = "Those that need a horizon are at the last."
    prefixes = ("risk_by_", "observed_by_")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_two_labels(self.classes)
        checked_horizons(self.horizons)

    @classmethod
    def learn(cls, y: Any, weights: Floats, positive: Any, horizons: Any, censored: Any = None) -> Self:
        if not is_follow_up(y):
            raise InputError(
                "y needs two columns: the event, and then its time. Pass a frame such as table[['died', 'days']]."
            )
        return cls.of(read_target(y, len(weights), positive, weights, censored=censored), horizons)

    @classmethod
    def of(cls, target: Target, horizons: Any) -> Self:
        """Check the horizons against the follow-up, or choose some."""
        ends = read_horizons(horizons, _times(target), target.is_positive, target.weights)
        if target.is_competing is not None and (target.is_competing | target.is_positive).all():
            found = list_some([target.classes[1], *target.competing], 30)
            raise InputError(f"censored={target.classes[0]!r} is not a label in y. Choose from {found}.")
        return cls(target.classes, target.name, ends, target.time_name, competing=target.competing)

    @property
    def labels(self) -> dict[str, Any]:
        return super().labels | ({"censored": self.classes[0]} if self.competing else {})

    @property
    def curve(self) -> str:
        """The name of the estimate of the observed risk."""
        return "Aalen-Johansen" if self.competing else "Kaplan-Meier"

    @property
    def observed_note(self) -> str:
        note = f"In brackets is the {self.curve} figure."
        return (
            f"{note}\nThe risks allow for {list_some(self.competing, 30)}, after which the event cannot happen."
            if self.competing
            else note
        )

    @property
    def contrast(self) -> str:
        return (
            f"{super().contrast}, with {list_some(self.competing, 30)} competing"
            if self.competing
            else super().contrast
        )

    def two_classes(self, target: Target) -> Flags:
        """Thresholds follow the events by the last horizon, or the earlier ones if most rows have one by then."""
        times = np.where(target.is_positive, _times(target), np.inf)
        median = np.quantile(times, 0.5, weights=target.weights, method="inverted_cdf")
        early = times <= min(median, self.horizons[-1])
        return early if target.weights @ ~early else times < median

    def trials(self, row: Places, target: Target) -> Trials:
        return of_periods(row, _follow_up(target), self.horizons)

    @property
    def strata(self) -> list[str]:
        return [f"{start:g} to {end:g}" for start, end in pairwise([0, *self.horizons])]

    def formulas(self, scale: float, intercepts: Sequence[float]) -> dict[str, Formula]:
        free = [OneLess(Logistic(scale, intercept)) for intercept in intercepts]
        return {f"risk_by_{end}": OneLess(Product(free[: k + 1])) for k, end in enumerate(self.horizons)}

    def usual_risk(self, outputs: Mapping[str, Any]) -> Any:
        return outputs[f"risk_by_{self.horizons[-1]}"]

    def observed(self, target: Target, rows: Flags) -> Floats:
        return risks_by(self.horizons, _follow_up(target).of(rows))

    def happened(self, labels: pd.Series, time: pd.Series | None) -> dict[str, Any]:
        event, competing = statuses_among(labels, self.classes, self.competing)
        return {"event": event, "time": np.asarray(time)} | ({"competing": competing} if self.competing else {})

    def stages_in(self, rows: pd.DataFrame) -> list[Any]:
        return [horizon for horizon in self.horizons if horizon <= _followed(rows).max()]

    def at(self, rows: pd.DataFrame, stage: Any = None) -> pd.DataFrame:
        """The usual horizon is the last that the rows were followed to."""
        if stage is None:
            horizon = (self.stages_in(rows) or self.horizons[:1])[-1]
        else:
            require_follow_up(horizon := self.horizons[place_of_horizon(stage, self.horizons)], _followed(rows))
        positive = rows["event"] & (rows["time"] <= horizon)
        return self.with_risk(rows.assign(horizon=horizon, positive=positive), rows[f"risk_by_{horizon}"])

    def stage_of(self, rows: pd.DataFrame) -> Any:
        return rows["horizon"].iloc[0]

    def stage_in_words(self, rows: pd.DataFrame) -> str:
        return f"by {self.stage_of(rows):g}"

    def order_of(self, rows: pd.DataFrame) -> tuple[Floats, Flags]:
        """A row with a competing event never has this one, so it outlasts every row that does (Wolbers, 2009)."""
        return np.where(rows.get("competing", False), np.inf, rows["time"]), rows["event"].to_numpy()

    @property
    def headings(self) -> dict[Any, str]:
        return {horizon: f"Risk by {horizon:g}" for horizon in self.horizons}

    @property
    def title(self) -> str:
        title = f"Survival score for {self.direction}"
        return f"{title}, with time in {self.time!r}" if self.time else title

    def count_in_words(self, rows: pd.DataFrame) -> str:
        others = f", and {rows['competing'].sum():,} with a competing one" if self.competing else ""
        return f"{rows['event'].sum():,} of them with the event{others}"

    def notes_on(self, rows: pd.DataFrame) -> list[str]:
        note = "At a horizon, rows are weighted to make up for those that were lost to follow-up before it."
        note += " A competing event is a known outcome: it counts as no event, at any time." if self.competing else ""
        late = [horizon for horizon in self.horizons if horizon not in self.stages_in(rows)]
        return [f"{note} None was followed to {list_some(late)}." if late else note]


def _times(target: Target) -> Floats:
    assert target.time is not None
    return target.time


def _follow_up(target: Target) -> FollowUp:
    competing = np.zeros(len(target.weights), np.bool_) if target.is_competing is None else target.is_competing
    return FollowUp(_times(target), target.is_positive, competing, target.weights)


def _followed(rows: pd.DataFrame) -> Floats:
    return rows["time"][rows["weight"] > 0].to_numpy()
