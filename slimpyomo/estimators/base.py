"""The one base of the estimators. A subclass says what its outcome is, and gives the recipe of its fit."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from sklearn.base import clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from slimpyomo.constraints import MaxSize
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.estimator_input import named_frame, training_frame
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.unproved import UnprovedWarning
from slimpyomo.estimators.leaks import likely_leaks
from slimpyomo.estimators.problem import listed_blocks
from slimpyomo.estimators.recipe import Plan, Recipe, is_near_enough, solve_plan
from slimpyomo.estimators.training import Setting, read_training
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.outcomes.base import Outcome
from slimpyomo.outcomes.formulas import as_labels
from slimpyomo.outcomes.yes_no import YesNo
from slimpyomo.warning_classes import LeakWarning


@dataclass(eq=False, repr=False, kw_only=True)
class CardEstimator(ABC):
    """An estimator on raw tables whose fitted form is a card. It comes before scikit-learn's bases, to set tags."""

    constraints: Iterable[BlockRule] | None = ()
    c0: float | None = None
    solver: str = "scip"
    method: str = "auto"
    time_limit: float | None = 60
    n_jobs: int | None = None
    verbose: bool | None = None

    _has_two_labels, _gives_probabilities = True, False
    _default_binarizer = Binarizer()  # which is cloned, and never fitted
    _setting = Setting()

    @abstractmethod
    def _recipe(self, outcome: Any) -> Recipe: ...

    def _outcome(self: Any, y: Any, weights: Floats) -> Outcome:
        return YesNo.learn(y, weights, self.positive)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the lines, then find the best card on them. Warn if it is not proved.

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
        options = {"solver": self.solver, "method": self.method, "n_jobs": self.n_jobs, "verbose": self.verbose}
        result, plan = solve_plan(
            self._plan(X, y, sample_weight, clock.time_limit), clock, self._setting.earlier_cards, **options
        )
        leaks = likely_leaks(result.rule_set if hasattr(result, "rule_set") else result.scorecard)
        self._keep(replace(result, notes=(*leaks, *result.notes)), plan)
        for leak in leaks:
            warnings.warn(leak, LeakWarning, stacklevel=2)
        if not is_near_enough(result, plan):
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
        return clone(self)._plan(X, y, sample_weight, math.inf).problem.model()

    def _plan(self, X: Any, y: Any, sample_weight: Any, time_limit: float) -> Plan:
        training = read_training(training_frame(self, X), y, sample_weight, self._outcome, self._setting)
        return self._recipe(training.outcome).plan(training, listed_blocks(self.constraints), time_limit)

    def _keep(self, result: Any, plan: Plan) -> None:
        """Keep the card, and all that a refit has to know."""
        problem = plan.problem
        self.result_, self.binarizer_ = result, plan.binarizer
        self._found, self._is_full_size = problem.found, plan.is_full_size
        if "ridge" in problem.terms:
            self.ridge_ = problem.terms["ridge"]
        if problem.training.outcome.horizons:
            self.horizons_ = problem.training.outcome.horizons
        if is_classifier(self):
            labels = as_labels(problem.training.outcome.classes)
            self.classes_ = np.array(sorted(labels, key=str), object) if labels.dtype == object else np.sort(labels)
        if hasattr(result, "rule_set"):
            self.rule_set_, self.complexity_ = result.rule_set, result.rule_set.complexity
        else:
            self.scorecard_ = result.scorecard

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

    @available_if(lambda self: self._gives_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Give each label its probability. Without a decision total, the predicted label's is the largest.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `predict`.

        Returns
        -------
        2-D array
            A column for each of `classes_`.
        """
        frame = self._frame(X)
        table = self._card.predict_proba(frame)[:, list(map(self._card.classes.index, self.classes_.tolist()))]
        if self._has_two_labels:  # at even odds the card predicts the negative label, and so must argmax
            is_even = np.isclose(table[:, 0], 0.5, rtol=0, atol=1e-15)
            is_positive = self._card.total(frame[is_even]) + self._card.intercept > 0 if is_even.any() else is_even[:0]
            table[is_even] = 0.5 + np.outer(np.where(is_positive == self._positive_is_last, 2e-16, 0), [-1, 1])
        return table

    @available_if(lambda self: self._has_two_labels)
    def decision_function(self, X: Any) -> Floats:
        """Measure how far each row is from a change of label.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `predict`.

        Returns
        -------
        array
            The total less the midpoint between the labels' totals. It is above 0 for ``classes_[1]``.
        """
        frame = self._frame(X)
        margin = self._card.total(frame) - math.floor(self._card.boundary) - 0.5
        return margin if self._positive_is_last else -margin

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An estimator that was pickled before it took a ridge had none."""
        super().__setstate__({"ridge": 0.0} | state if hasattr(self, "ridge") else state)  # type: ignore[misc]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_class = not self._has_two_labels
            tags.classifier_tags.poor_score = not self._has_two_labels  # on classes that have no order
        return tags

    @property
    def _card(self) -> Any:
        return self.rule_set_ if hasattr(self, "rule_set_") else self.scorecard_

    @property
    def _positive_is_last(self) -> bool:
        return bool(self.classes_[1] == self._card.classes[1])

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return named_frame(self, X, self._card.columns)


def at_most(size: int | None) -> list[MaxSize]:
    return [] if size is None else [MaxSize(size)]


def _what_is_open(result: Any) -> str:
    left_open = f"with a gap of {result.gap:.2%}"
    if result._open_tie:
        left_open = f"with the least loss proved, but one with {result._open_tie} may do as well"
    remedy = "Use" if result.status == "feasible" else "Raise time_limit, or use"
    return (
        f"The card is not proved best: the search ended ({result.status}) {left_open}. "
        f"{remedy} fewer columns, thresholds or items."
    )
