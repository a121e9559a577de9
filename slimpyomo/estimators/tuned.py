"""Scores that choose their own lines and ridge from the training rows, whatever the outcome."""

import itertools
import math
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo.constraints.size import MaxSize
from slimpyomo.data.binarizer import MOST_CELLS, MOST_LINES, Binarizer
from slimpyomo.data.checks import number
from slimpyomo.data.column_options import as_names
from slimpyomo.data.merging import MergedRows, merge_rows
from slimpyomo.data.outcomes import Outcome
from slimpyomo.data.raw import Flags
from slimpyomo.data.trials import Places, Trials
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.errors import InfeasibleError
from slimpyomo.estimators.base import CardEstimator, Problem, Training, column_of
from slimpyomo.estimators.tuning import SHRINKAGE, Tuner, unit_of
from slimpyomo.models.parts.intercept import refuse_ties_to_free_intercept
from slimpyomo.models.parts.logistic import Scale

_LEAST_ROWS = 10  # on each side of a line
_FEWEST_CUTS, _MOST_CUTS = 9, 19
# Lines are thinned until there are about as many subsets as a proof gets through in seconds.
_MOST_SUBSETS, _FEWEST_LINES = math.comb(80, 5), 50


@dataclass
class TunedProblem(Problem):
    tuner: Tuner
    one_way: list[str]  # the lines that share a sign with the others of their column
    notes: list[str]
    scale: Scale = "free"


class TunedScore(CardEstimator):
    max_size: int | None
    ridge: Any
    c0: float | None

    _shrinkage = SHRINKAGE

    @abstractmethod
    def _tuned_model(self, problem: TunedProblem, **terms: Any) -> pyo.ConcreteModel:
        """Call the factory with these arguments."""

    def _trials(self, row: Places, outcome: Outcome) -> Trials | None:
        """Count the outcome by distinct row and stratum, if it has strata."""
        return None

    def _default_binarizer(self) -> Binarizer:
        return Binarizer(_FEWEST_CUTS, strategy="balanced", group_categories=True)

    def _fitted_binarizer(self, binarizer: Binarizer, training: Training) -> Binarizer:
        unit, (rows, columns) = unit_of(training.outcome.weights), training.frame.shape
        weights = training.outcome.weights / unit
        if self.binarizer is None:
            # As for a histogram, the best number of bins grows with the cube root of the rows: here the rarer class's.
            rarer = min(weights @ (is_positive := self._cut_for(training.outcome)), weights @ ~is_positive)
            wanted = np.clip(round(float(rarer) ** (1 / 3)), _FEWEST_CUTS, _MOST_CUTS)
            binarizer.set_params(max_cuts=int(max(1, min(wanted, min(MOST_LINES, MOST_CELLS // rows) // columns - 2))))
        least = number(binarizer.min_rows, "min_rows", low=0) / unit or min(_LEAST_ROWS, float(weights.sum()) / 10)
        training = training._replace(outcome=training.outcome._replace(weights=weights))
        return super()._fitted_binarizer(binarizer.set_params(min_rows=least), training)

    def _problem(self, training: Training, binarizer: Binarizer, lines: pd.DataFrame) -> Problem:
        size = None if self.max_size is None else MaxSize(self.max_size).k
        cuts, unit = dict(binarizer.cuts_), unit_of(training.outcome.weights)
        tuner = Tuner(self._sketched_rows(lines, training.outcome), list(cuts.values()), size, unit)
        self.ridge_ = tuner.read_ridge(self.ridge, self._shrinkage)
        tuner.allow_turns(self.ridge_)
        asked_for = [*training.named, *as_names(binarizer.keep), *as_names(binarizer.cuts)]
        columns = {column_of(name, training.frame) for name in asked_for}
        is_named = np.array([cut.column in columns for cut in cuts.values()])
        offered = _promising(tuner, self.ridge_, is_named, every_column=not all(map(is_dataclass, training.blocks)))
        binarizer.cuts_ = dict(itertools.compress(cuts.items(), offered))
        binarizer.sources_ = {line: cut.column for line, cut in binarizer.cuts_.items()}

        problem = super()._problem(training, binarizer, lines[list(binarizer.cuts_)])
        thinned = f", the most promising of {len(cuts):,}" * (not offered.all())
        ridge = f"a ridge of {self.ridge_:g}, and " * (self.ridge == "auto")
        note = f"Chosen from the training rows: {ridge}{offered.sum():,} lines to offer{thinned}."
        one_way = list(itertools.compress(cuts, offered & (tuner.one_way >= 0)))
        return TunedProblem(**vars(problem), tuner=tuner, one_way=one_way, notes=[note])

    def _model(self, problem: Any) -> pyo.ConcreteModel:
        blocks = [*problem.blocks, *[partial(no_zig_zags, problem.one_way)] * bool(problem.one_way)]
        model = self._tuned_model(problem, points=problem.points, c0=self.c0, ridge=self.ridge_, constraints=blocks)
        if model.formulation.is_scale_free:
            refuse_ties_to_free_intercept(model)
        return model

    def _solve(self, problem: Any, clock: Clock) -> Any:
        try:
            result = super()._solve(problem, clock)
        except InfeasibleError as error:
            if no_zig_zags.__name__ not in error.blocks:
                raise
            problem.one_way = []  # the user's blocks come first
            return self._solve(problem, clock)
        self._free_to_turn = sorted(
            {
                cut.column
                for line, cut in problem.binarizer.cuts_.items()
                if cut.test[0] == ">" and line not in problem.one_way
            }
        )
        return replace(result, notes=(*problem.notes, *result.notes))

    def _sketched_rows(self, lines: pd.DataFrame, outcome: Outcome) -> MergedRows:
        """Sketches have one intercept, so strata are levelled and pooled for them."""
        rows = merge_rows(lines, outcome.is_positive, outcome.weights)
        if (trials := self._trials(rows.index, outcome)) is None:
            return rows
        positive, negative = trials.levelled().by_row(len(rows.X))
        return rows._replace(positive=positive, negative=negative)


def no_zig_zags(lines: list[str], block: Any) -> None:
    """Of these lines, those of one column all raise the score, or all lower it."""
    m = block.model()
    counts = Counter(m.data.sources[j] for j in lines)
    block.rises = pyo.Var([column for column, count in counts.items() if count > 1], within=pyo.Binary)
    block.one_way = pyo.ConstraintList()
    for j in (j for j in lines if m.data.sources[j] in block.rises):
        points, rises = m.points[j], block.rises[m.data.sources[j]]
        block.one_way.add(points <= max(points.ub, 0) * rises)
        block.one_way.add(points >= min(points.lb, 0) * (1 - rises))


def _promising(tuner: Tuner, ridge: float, is_named: Flags, every_column: bool) -> Flags:
    """Keep the lines that the user names, and the best others. A function of a block may ask for any column."""
    most = next(
        d for d in itertools.count(_FEWEST_LINES) if d >= len(is_named) or math.comb(d, tuner.size) >= _MOST_SUBSETS
    )
    if most >= len(is_named):
        return np.ones(len(is_named), np.bool_)
    merits = tuner.merits(ridge, np.ones(len(is_named), np.bool_))
    if is_named.any():  # a block may forbid those that the sketch has
        merits = np.maximum(merits, tuner.merits(ridge, ~is_named))
    ranked = np.argsort(-merits, kind="stable")
    offered = is_named.copy()
    offered[ranked[~is_named[ranked]][:most]] = True
    if every_column:
        offered[ranked[~pd.Index([tuner.cuts[j].column for j in ranked]).duplicated()]] = True
    return offered
