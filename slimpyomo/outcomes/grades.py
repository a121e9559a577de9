"""Ordered grades. Its stages are the steps from each grade to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats, sort_key
from slimpyomo.data.raw import Flags, category_key, spelling
from slimpyomo.data.targets import Target, grades_of, is_follow_up, ranks_among, read_target
from slimpyomo.data.trials import Places, Trials, of_grades
from slimpyomo.errors import InputError, list_some
from slimpyomo.outcomes.base import Staged
from slimpyomo.outcomes.formulas import Formula, Logistic, OneLess, Product, Steps, evaluate

_FARTHEST_TOTAL, _HALVINGS = 1e18, 130


@dataclass(frozen=True)
class Grades(Staged):
    """`classes` holds the grades, from low to high."""

    kind, model_name, stratum_noun = "ordinal", "Ordinal score", "step up from the grade"
    has_events = False
    measures = (
        *("concordance", "auc", "cal", "brier", "slope", "error"),
        *("calibration_intercept", "observed_expected", "ks", "gini"),
    )
    chance = "For a row that has reached a grade, the chance of going beyond it"
    table_note, observed_note = "The table gives each grade's probability.", "In brackets is its observed share."
    usual_stage_note = "Most are for the middle grade or higher."
    prefixes = ("probability_", "observed_")

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.classes, str) or not 2 <= len(self.classes) == len(set(self.classes)):
            raise InputError(f"classes must be distinct grades, not {self.classes!r}.")

    @classmethod
    def learn(cls, y: Any, weights: Floats, grades: Any) -> Self:
        listed = () if is_follow_up(y) else grades_of(y) if grades is None else grades
        target = read_target(y, len(weights), None, weights, listed)
        return cls(target.classes, target.name)

    @property
    def labels(self) -> dict[str, Any]:
        return {"grades": self.classes}

    def trials(self, row: Places, target: Target) -> Trials:
        return of_grades(row, _ranks(target), len(self.classes), target.weights)

    @property
    def strata(self) -> tuple[Any, ...]:
        return self.classes[:-1]

    def formulas(self, scale: float, intercepts: Sequence[float]) -> dict[str, Formula]:
        onward = [Logistic(scale, intercept) for intercept in intercepts]
        chances: dict[str, Formula] = {
            f"probability_{grade}": Product([*onward[:k], *map(OneLess, onward[k : k + 1])])
            for k, grade in enumerate(self.classes)
        }
        return {"prediction": Steps(self._least_totals(list(chances.values())), self.classes), **chances}

    def _least_totals(self, chances: list[Formula]) -> list[float]:
        """Return the least total that predicts each grade but the lowest, or a higher one.

        The odds of a grade against any lower one rise with the total, and so does the most probable grade. Of equally
        probable ones, the first in sort order is taken, as argmax takes it.
        """
        order = np.array(sorted(range(len(self.classes)), key=lambda k: sort_key(self.classes[k])))
        low, high = np.outer([-1, 1], np.full(len(self.classes) - 1, _FARTHEST_TOTAL))
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_reached = order[np.argmax([evaluate(chances[k], middle) for k in order], axis=0)] > np.arange(len(low))
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        return high.tolist()

    def usual_risk(self, outputs: Mapping[str, Any]) -> Any:
        return self._risk_from(len(self.classes) // 2, outputs)

    def _risk_from(self, rank: int, outputs: Any) -> Any:
        return sum(outputs[f"probability_{grade}"] for grade in self.classes[rank:])

    def observed(self, target: Target, rows: Flags) -> Floats:
        weights = target.weights[rows]
        return np.bincount(_ranks(target)[rows], weights, len(self.classes)) / weights.sum()

    def happened(self, labels: pd.Series, time: pd.Series | None) -> dict[str, Any]:
        return {"rank": ranks_among(labels, self.classes)}

    def forecasts(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        predicted = ranks_among(pd.Series(outputs["prediction"]), self.classes)
        return super().forecasts(outputs) | {"predicted_rank": predicted}

    def stages_in(self, rows: pd.DataFrame) -> list[Any]:
        return list(self.classes[1:])

    def at(self, rows: pd.DataFrame, stage: Any = None) -> pd.DataFrame:
        """A stage is a grade or any higher one. The usual grade is the middle one."""
        keys = list(map(category_key, self.classes))
        if stage is not None and category_key(stage) not in keys[1:]:
            raise InputError(f"{stage!r} is no grade above the lowest. Choose from {list_some(self.classes[1:], 30)}.")
        rank = len(keys) // 2 if stage is None else keys.index(category_key(stage))
        return self.with_risk(rows.assign(least_rank=rank, positive=rows["rank"] >= rank), self._risk_from(rank, rows))

    def stage_of(self, rows: pd.DataFrame) -> Any:
        return self.classes[rows["least_rank"].iloc[0]]

    def stage_in_words(self, rows: pd.DataFrame) -> str:
        return f"{spelling(self.stage_of(rows))} or higher"

    def order_of(self, rows: pd.DataFrame) -> tuple[Floats, Flags]:
        """A higher grade counts as an earlier event."""
        return -rows["rank"].to_numpy(), np.ones(len(rows), np.bool_)

    def mistakes_in(self, rows: pd.DataFrame) -> Flags:
        return (rows["predicted_rank"] != rows["rank"]).to_numpy()

    @property
    def direction(self) -> str:
        return f"a higher {self.name or 'grade'}"

    @property
    def contrast(self) -> str:
        return " < ".join(self.headings.values())

    @property
    def headings(self) -> dict[Any, str]:
        return {grade: spelling(grade) for grade in self.classes}

    @property
    def title(self) -> str:
        return f"Ordinal score for {self.name}: {self.contrast}" if self.name else f"Ordinal score: {self.contrast}"

    def count_in_words(self, rows: pd.DataFrame) -> str:
        return f"in {len(self.classes)} grades"

    def notes_on(self, rows: pd.DataFrame) -> list[str]:
        return ["The error rate is that of the most probable grade."]


def _ranks(target: Target) -> Places:
    assert target.rank is not None
    return target.rank
