"""What the estimators share: cut the table, build a model, solve it, and keep a card that reads raw rows."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import check_is_fitted, column_or_1d

from slimpyomo.cards.card import Card, as_labels
from slimpyomo.constraints import MaxSize
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.checks import number
from slimpyomo.data.column_options import as_names
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.estimator_input import named_frame, training_frame
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.outcomes import Outcome, is_follow_up
from slimpyomo.data.raw import Flags
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.shortlist import Shortlist
from slimpyomo.drivers.solve import solve
from slimpyomo.drivers.unproved import UnprovedWarning
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.estimators.blocks import group_columns, line_name, names_in, restate
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.blocks import BlockRule


class Training(NamedTuple):
    """What `fit` was given, once it is checked."""

    frame: pd.DataFrame
    y: Any
    outcome: Outcome
    blocks: list[BlockRule]
    named: list[str]  # the columns and lines that blocks and points speak of


@dataclass
class Problem:
    """The same in terms of lines, as a factory takes it."""

    data: Dataset
    binarizer: Binarizer
    blocks: list[BlockRule]
    points: Any
    lineless: dict[str, str]  # why some columns that blocks name have no line


class CardEstimator(BaseEstimator, ABC):
    """An estimator on raw tables whose fitted form is a card."""

    constraints: Iterable[BlockRule] | None
    binarizer: Binarizer | None
    solver: str
    time_limit: float | None
    n_jobs: int | None
    verbose: bool | None

    _needs_complements = False
    _first_tries: Sequence[Card] = ()  # on a path, the cards so far

    @abstractmethod
    def _model(self, problem: Problem) -> pyo.ConcreteModel:
        """Build the formulation on the lines."""

    @abstractmethod
    def _outcome(self, y: Any, rows: int, sample_weight: Any) -> Outcome:
        """Read y, and refuse a kind of outcome that the card cannot predict."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the cuts, then find the best card on them. Warn if it is not proved.

        Parameters
        ----------
        X : DataFrame or 2-D array
            A raw table, which may hold text and gaps.
        y : array-like
            The outcome of each row.
        sample_weight : array-like, optional
            Weight 2 is the row twice, and weight 0 is the row left out.

        Returns
        -------
        estimator
            This estimator.
        """
        if self.time_limit is not None and self.time_limit != math.inf:
            number(self.time_limit, "time_limit", low=0)
        clock = Clock(self.time_limit)
        problem = self._read(X, y, sample_weight)
        try:
            result = self._solve(problem, clock)
        except InfeasibleError as error:
            notes = "".join(f" {name!r} cannot be on the card: {reason}." for name, reason in problem.lineless.items())
            raise InfeasibleError(f"{error}{notes}", error.blocks) from None

        self.binarizer_, self.result_ = problem.binarizer, result
        self._keep_card(result)
        if is_classifier(self):
            self.classes_ = _sorted_labels(problem.data.classes)
        if result.status != "optimal":
            warnings.warn(_what_is_open(result), UnprovedWarning, stacklevel=2)
        return self

    def build_model(self, X: Any, y: Any, sample_weight: Any = None) -> pyo.ConcreteModel:
        """Build the Pyomo model that `fit` would solve. The estimator itself is left as it is.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        ConcreteModel
            For `solve`, `alternatives` or `block_costs`. Its cards read raw rows.
        """
        copy = clone(self)
        return copy._finished_model(copy._read(X, y, sample_weight))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        frame = training_frame(self, X)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if not isinstance(y, pd.Series) and np.asarray(y).shape[1:] == (1,) and not is_follow_up(y):
            y = column_or_1d(y, warn=True)
        outcome = self._outcome(y, len(frame), sample_weight)
        blocks, points = listed_blocks(self.constraints), getattr(self, "points", None)
        groups = group_columns(blocks, frame)
        named = [*names_in(blocks), *(as_names(points) if isinstance(points, Mapping) else ())]
        weights = outcome.weights * self._counted_rows(frame.drop(columns=groups))
        training = Training(frame, y, outcome._replace(weights=weights), blocks, named)
        binarizer = self._fitted_binarizer(self._binarizer(frame, named, groups), training)
        return self._problem(training, binarizer, _training_lines(binarizer, frame, weights))

    def _fitted_binarizer(self, binarizer: Binarizer, training: Training) -> Binarizer:
        return binarizer.fit(training.frame, self._cut_for(training.outcome), training.outcome.weights)

    def _problem(self, training: Training, binarizer: Binarizer, lines: pd.DataFrame) -> Problem:
        # A named or kept column that gave no line stands in the model as a line that cannot be selected.
        lineless = {
            name: binarizer.dropped_.get(column, "it is kept off the card")
            for name in (*training.named, *as_names(getattr(binarizer, "keep", ())))
            if (column := column_of(name, training.frame)) is not None and column not in binarizer.sources_.values()
        }
        lines = lines.assign(**dict.fromkeys(lineless, np.uint8(0))) if lineless else lines
        outcome = training.outcome
        labels = {"positive": outcome.classes[1]} if outcome.rank is None else {"grades": outcome.classes}
        data = Dataset(lines, training.y, sample_weight=outcome.weights, sources=binarizer.sources_, **labels)
        data.raw, data.positive_is_a_guess = training.frame, outcome.positive_is_a_guess
        blocks = [restate(block, training.frame, binarizer) for block in training.blocks]
        points = getattr(self, "points", None)
        if isinstance(points, Mapping):
            points = {line_name(name, binarizer): values for name, values in points.items()}
        size = getattr(self, "max_size", None)
        return Problem(data, binarizer, blocks if size is None else [MaxSize(size), *blocks], points, lineless)

    def _finished_model(self, problem: Problem) -> pyo.ConcreteModel:
        try:
            with paused_collector:
                model = self._model(problem)
        except KeyError as error:
            _explain_absent_column(error, problem)
            raise
        model.formulation.cuts, model.formulation.columns = problem.binarizer.cuts_, problem.binarizer.columns_
        for name in problem.lineless:
            model.selected[name].fix(0)
        return model

    def _solve(self, problem: Problem, clock: Clock) -> Any:
        model = self._finished_model(problem)
        seconds = max(clock.remaining, clock.time_limit / 4)
        start: Any = Shortlist(list(self._first_tries))
        return solve(model, self.solver, time_limit=seconds, n_jobs=self.n_jobs, verbose=self.verbose, start=start)

    def _shared_by_folds(self, y: Any, sample_weight: Any) -> dict[str, Any]:
        """Return the settings that a part of these rows must not choose anew: they say what a card predicts."""
        return {}

    def _cut_for(self, outcome: Outcome) -> Flags:
        """Return the two classes that cuts should tell apart."""
        return outcome.is_positive

    def _counted_rows(self, frame: pd.DataFrame) -> Any:
        """Return a mask of the rows to learn from, or True for all."""
        return True

    def predict(self, X: Any) -> np.ndarray:
        """Label rows with the card.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Raw rows. A frame needs only the columns that are on the card.

        Returns
        -------
        array
            The label of each row.
        """
        frame = self._frame(X)
        return self._card.predict(frame)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    @property
    def _card(self) -> Any:
        return self.scorecard_

    def _keep_card(self, result: Any) -> None:
        self.scorecard_ = result.scorecard

    def _default_binarizer(self) -> Binarizer:
        return Binarizer()

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return named_frame(self, X, self._card.columns)

    def _binarizer(self, frame: pd.DataFrame, named: list[str], groups: list[str]) -> Binarizer:
        """Return a copy of the user's binarizer that offers what the blocks name, and leaves the groups out."""
        if not isinstance(self.binarizer, Binarizer | None):
            raise InputError(f"binarizer must be a slimpyomo.Binarizer or None, not {self.binarizer!r}.")
        binarizer = self._default_binarizer() if self.binarizer is None else clone(self.binarizer)
        return binarizer.set_params(
            exclude=[*as_names(binarizer.exclude), *groups],
            keep=[*as_names(binarizer.keep), *(name for name in named if column_of(name, frame) is not None)],
            complements=binarizer.complements or self._needs_complements,
        )


def _explain_absent_column(error: KeyError, problem: Problem) -> None:
    """Nothing can tell beforehand which columns a block's own code will look up."""
    for name in problem.binarizer.columns_:
        if f"Index {name!r} " in str(error) and name not in problem.data.sources.values():
            reason = problem.binarizer.dropped_.get(name, "none of its lines is offered")
            raise InputError(
                f"A block reads the column {name!r}, which is not in the model ({reason}). "
                f"Add keep=[{name!r}] to the binarizer, or let the block test `{name!r} in m.SOURCES`."
            ) from error


def _sorted_labels(classes: Sequence[Any]) -> np.ndarray:
    labels = as_labels(classes)
    return np.array(sorted(classes, key=str), dtype=object) if labels.dtype == object else np.sort(labels)


def _what_is_open(result: Any) -> str:
    left_open = f"with a gap of {result.gap:.2%}"
    if result._open_tie:
        left_open = f"with the least loss proved, but one with {result._open_tie} may do as well"
    remedy = "Use" if result.status == "feasible" else "Raise time_limit, or use"
    return (
        f"The card is not proved best: the search ended ({result.status}) {left_open}. "
        f"{remedy} fewer columns, cuts or items."
    )


def listed_blocks(constraints: Any) -> list[Any]:
    if isinstance(constraints, Iterable) and not isinstance(constraints, str):
        return list(constraints)
    return [] if constraints is None else [constraints]


def _training_lines(binarizer: Binarizer, frame: pd.DataFrame, weights: Floats) -> pd.DataFrame:
    """Cut the rows. One without weight may hold anything, so it stands in as a copy of one with weight."""
    counted = weights > 0
    if not counted.all():
        frame = frame.iloc[np.where(counted, np.arange(len(frame)), counted.argmax())]
    return binarizer.transform(frame)


def column_of(name: str, frame: pd.DataFrame) -> str | None:
    if name in frame.columns:
        return name
    cut = parse_line(name, frame.columns)
    return None if cut is None else cut.column
