"""A screening scale from raw questionnaire answers."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.data.column_options import as_names
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import RawColumn
from slimpyomo.data.scales import Levels, holds_answers, step_cuts, steps_of
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.proposing import Proposal
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.estimators.training import Training
from slimpyomo.models.likert import model_on_steps
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.parts.logistic import Scale


@dataclass(eq=False, repr=False)
class LikertClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The scale of least logistic loss that gives each answer to a few questions its points.

    Parameters
    ----------
    max_questions : int or None
        The most questions on the scale.
    reverse, levels, points, c0, scale
        As in `likert_minlp`. Declare `levels` if new rows may hold an answer that no training row gave.
    skipped : {"error", "zero", "drop"}
        A skipped answer is an error; or earns no points, in fitting and prediction alike; or keeps its row out
        of the fit, and is an error in prediction.
    ridge, constraints, positive, solver, method, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`. Blocks may name questions, or steps such as ``sleep>=2``.

    Attributes
    ----------
    scorecard_, result_, classes_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> answers = (X[["age", "bmi", "bp"]].rank(pct=True) * 2.99).astype(int)  # thirds, as answers from 0 to 2
    >>> sp.LikertClassifier(max_questions=2).fit(answers, y > 140).scorecard_.points
    {'bmi>=1': 1, 'bmi>=2': 1, 'bp>=1': 1, 'bp>=2': 1}
    """

    _gives_probabilities = True

    max_questions: int | None = 5
    _: KW_ONLY
    reverse: Iterable[str] = ()
    levels: Levels = None
    skipped: str = "error"
    points: Points = (0, 5)
    scale: Scale = 1.0
    ridge: float | str = "auto"
    positive: Any = None

    def _recipe(self, outcome: Any) -> Recipe:
        if self.skipped not in ("error", "zero", "drop"):
            raise InputError(f"skipped must be 'error', 'zero' or 'drop', not {self.skipped!r}.")
        terms: dict[str, Any] = {"max_questions": self.max_questions, "points": self.points, "c0": self.c0}
        terms |= {"loss": "exact"} if self.method == "minlp" else {}
        chooser = Chooser(self.max_questions, self.ridge, self.scale, guards_lines=False)
        return Recipe(Steps(self.levels, as_names(self.reverse), self.skipped), model_on_steps, terms, (), chooser)


class Steps:
    """Proposes the steps of each question. A fitted copy has the attributes of a `Binarizer`."""

    columns_: tuple[str, ...]
    cuts_: dict[str, Cut]
    sources_: dict[str, str]
    dropped_: dict[str, str]

    def __init__(self, levels: Levels, reverse: list[str], skipped: str) -> None:
        self.levels, self.reverse, self.skipped = levels, reverse, skipped

    def propose(self, training: Training, keep: Sequence[str], exclude: Sequence[str] | None) -> Proposal:
        answers = training.frame.drop(columns=self._no_questions(training) if exclude is None else list(exclude))
        if self.skipped == "drop":
            gaps = [RawColumn(question, column).missing for question, column in answers.items()]
            training = training._replace(weights=training.weights * ~np.any(gaps, axis=0))
        training.outcome.read(training.y, training.weights)  # which refuses it if a class has no row left
        fitted = copy(self)
        fitted.columns_, fitted.cuts_ = tuple(training.frame.columns), self._cuts(answers[training.weights > 0])
        fitted.sources_ = {step: cut.column for step, cut in fitted.cuts_.items()}
        fitted.dropped_ = {name: "everyone gave one answer" for name in answers if name not in fitted.sources_.values()}
        return Proposal.of(training, fitted)

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        return steps_of(frame, self.cuts_)

    def _offering(self, lines: Sequence[str]) -> Self:
        return self

    def _cuts(self, answers: pd.DataFrame) -> dict[str, Cut]:
        return step_cuts(answers, self.levels, self.reverse, "zero" if self.skipped == "zero" else "error")

    def _no_questions(self, training: Training) -> list[str]:
        """Return the columns that hold no answers. They may yet turn out to be a block's groups."""
        others, frame = [], training.frame[training.weights > 0]
        for name in frame.columns.difference(self.reverse, sort=False):
            levels = self.levels.get(name) if isinstance(self.levels, Mapping) else self.levels
            if not holds_answers(RawColumn(name, frame[name]), levels):
                others.append(name)
        return others if len(others) < frame.shape[1] else []
