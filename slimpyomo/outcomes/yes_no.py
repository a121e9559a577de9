"""An outcome of two labels, with one intercept for all rows or one for each stratum."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.data.raw import Flags
from slimpyomo.data.targets import Target, is_follow_up, positives_among, read_target
from slimpyomo.data.trials import Places, Trials
from slimpyomo.errors import InputError
from slimpyomo.outcomes.base import Outcome, require_two_labels


@dataclass(frozen=True)
class YesNo(Outcome):
    """`classes` holds the negative label, and then the positive one."""

    measures = (
        *("auc", "cal", "brier", "slope", "error", "sensitivity", "specificity"),
        *("calibration_intercept", "observed_expected", "ks", "gini"),
    )

    positive_is_a_guess: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_two_labels(self.classes)

    @classmethod
    def learn(cls, y: Any, weights: Any, positive: Any) -> Self:
        if is_follow_up(y):
            raise InputError(
                "y has two columns. Pass one label a row; or for an event and its time, use SurvivalScore."
            )
        target = read_target(y, len(weights), positive, weights)
        return cls(target.classes, target.name, positive_is_a_guess=target.positive_is_a_guess)

    @property
    def labels(self) -> dict[str, Any]:
        """A label that was not chosen is guessed again, so that the card knows it for a guess."""
        return {"positive": None if self.positive_is_a_guess else self.classes[1]}

    def trials(self, row: Places, target: Target) -> Trials:
        sides = (target.is_positive, ~target.is_positive)
        return Trials.of_rows(*(np.bincount(row, target.weights * side).astype(np.float64) for side in sides))

    def happened(self, labels: pd.Series, time: pd.Series | None) -> dict[str, Any]:
        return {"positive": positives_among(labels, self.classes)}

    def flags_in(self, rows: pd.DataFrame) -> Flags:
        return (rows["flagged"] if "flagged" in rows else rows["margin"] > 0).to_numpy(bool)

    def mistakes_in(self, rows: pd.DataFrame) -> Flags:
        return self.flags_in(rows) != rows["positive"].to_numpy()

    def count_in_words(self, rows: pd.DataFrame) -> str:
        return f"{rows['positive'].sum():,} of them labelled {self.classes[1]!r}"

    def notes_on(self, rows: pd.DataFrame) -> list[str]:
        return []


@dataclass(frozen=True)
class Strata(YesNo):
    """Two labels in rows from several places, such as hospitals, whose base rates may differ."""

    stratum_noun = "stratum"

    strata: tuple[Any, ...] = ()

    def trials(self, row: Places, target: Target) -> Trials:
        assert target.stratum is not None
        return Trials.within_groups(row, target.stratum, len(self.strata), target.is_positive, target.weights)
