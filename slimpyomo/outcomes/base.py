"""What every outcome says of itself. *Scored rows* are a frame as in `Evaluation.predictions`."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import pandas as pd
from scipy.special import logit

from slimpyomo import outcomes
from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags
from slimpyomo.data.targets import Target, read_target
from slimpyomo.data.trials import Places, Trials
from slimpyomo.errors import InputError
from slimpyomo.outcomes.formulas import Formula

CALIBRATION = ("cal", "brier", "slope", "calibration_intercept", "observed_expected")


@dataclass(frozen=True)
class Outcome(ABC):
    """The labels of an outcome, and all that follows from its kind. It holds no rows."""

    measures: ClassVar[tuple[str, ...]]  # those of calibration apply only if the card gives risks
    has_times: ClassVar[bool] = False  # whether y has a second column
    usual_stage_note: ClassVar[str] = ""  # where the measures are taken, unless a stage is named
    has_events: ClassVar[bool] = True  # whether one label is the event, which a card can count

    classes: tuple[Any, ...]
    name: str = ""  # of the column of labels
    horizons: tuple[float, ...] = ()
    time: str = ""  # the name of the column of times
    competing: tuple[Any, ...] = field(default=(), kw_only=True)  # the labels of events that rule out the positive one

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.time, str):
            raise InputError(f"outcome and time must be names, not {self.name!r} and {self.time!r}.")

    # Fitting

    @property
    def labels(self) -> dict[str, Any]:
        """The arguments with which a Dataset reads y in these terms."""
        return {"positive": self.classes[1]}

    def read(self, y: Any, weights: Floats) -> Target:
        return read_target(y, len(weights), sample_weight=weights, **({"positive": None} | self.labels))

    def two_classes(self, target: Target) -> Flags:
        """Return the two classes that a column's thresholds should tell apart."""
        return target.is_positive

    @abstractmethod
    def trials(self, row: Places, target: Target) -> Trials:
        """Count the yes/no trials that the outcome comes down to, given each row's place among the distinct rows."""

    # Measuring

    @abstractmethod
    def happened(self, labels: pd.Series, time: pd.Series | None) -> dict[str, Any]:
        """Return the columns of scored rows that say what happened. The first holds each row's place in `classes`."""

    def forecasts(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the columns of scored rows that come from a card's outputs."""
        return {name: values for name, values in outputs.items() if name != "prediction"}

    def stages_in(self, rows: pd.DataFrame) -> list[Any]:
        """Return the stages, such as horizons or grades, at which scored rows can be seen as a yes/no outcome."""
        return []

    def at(self, rows: pd.DataFrame, stage: Any = None) -> pd.DataFrame:
        """Return scored rows with the `positive`, `risk` and `margin` of a stage: by default, of the usual one."""
        if stage is not None:
            raise InputError(
                "This card has one yes/no outcome, with no horizons or grades. Use the evaluation as it is."
            )
        return rows

    def stage_of(self, rows: pd.DataFrame) -> Any:
        return None

    def stage_in_words(self, rows: pd.DataFrame) -> str:
        return ""

    def order_of(self, rows: pd.DataFrame) -> tuple[Floats, Flags]:
        """For concordance, return a time and an event by row: the higher total should have the earlier event."""
        raise NotImplementedError

    def mistakes_in(self, rows: pd.DataFrame) -> Flags:
        """For the error rate, say which scored rows were predicted wrongly."""
        raise NotImplementedError

    # Printing

    @property
    def direction(self) -> str:
        """What a high total points towards."""
        return f"{self.name} = {self.classes[1]!r}" if self.name else repr(self.classes[1])

    @property
    def contrast(self) -> str:
        return f"{self.classes[1]!r}, against {self.classes[0]!r}"

    @abstractmethod
    def count_in_words(self, rows: pd.DataFrame) -> str: ...

    @abstractmethod
    def notes_on(self, rows: pd.DataFrame) -> list[str]:
        """Return what a reader of the measures has to know."""


@dataclass(frozen=True)
class Staged(Outcome):
    """In stage k, the chance of going one way is ``logistic(scale * (total + intercepts[k]))``.

    A subclass in a file of this package is found by its `kind`. That is all that cards, models and measures need.
    """

    kind: ClassVar[str]  # as its cards are saved
    model_name: ClassVar[str]
    stratum_noun: ClassVar[str]  # what has an intercept of its own
    chance: ClassVar[str]  # the words for what the formula gives
    table_note: ClassVar[str]
    prefixes: ClassVar[tuple[str, str]]  # of the names of the predicted figures, and of the observed ones

    _by_kind: ClassVar[dict[str, type["Staged"]]] = {}

    def __init_subclass__(cls) -> None:
        Staged._by_kind.setdefault(cls.kind, cls)

    @staticmethod
    def of_kind(kind: Any) -> type["Staged"] | None:
        _import_outcomes()
        return Staged._by_kind.get(kind) if isinstance(kind, str) else None

    @property
    @abstractmethod
    def strata(self) -> Sequence[Any]:
        """A name for each intercept."""

    @property
    @abstractmethod
    def headings(self) -> dict[Any, str]:
        """All that the card gives a probability for, each with its heading in a table."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def observed_note(self) -> str: ...

    @abstractmethod
    def formulas(self, scale: float, intercepts: Sequence[float]) -> dict[str, Formula]:
        """Return the card's outputs by name. A probability's is its prefix, and then its key in `headings`."""

    @abstractmethod
    def observed(self, target: Target, rows: Flags) -> Floats:
        """Return the figure that some rows bear out for each of the probabilities, or NaN."""

    @abstractmethod
    def usual_risk(self, outputs: Mapping[str, Any]) -> Any:
        """Return the one risk that stands for all of a card's outputs."""

    @staticmethod
    def with_risk(rows: pd.DataFrame, risk: Any) -> pd.DataFrame:
        return rows.assign(risk=risk.clip(0, 1), margin=logit(risk.clip(1e-15, 1 - 1e-15)))


@cache
def _import_outcomes() -> None:
    for module in pkgutil.iter_modules(outcomes.__path__):
        import_module(f"{outcomes.__name__}.{module.name}")


def require_two_labels(classes: Any) -> None:
    if isinstance(classes, str) or not len(classes) == len(set(classes)) == 2:
        raise InputError(f"classes must be a negative and a positive label, not {classes!r}.")
