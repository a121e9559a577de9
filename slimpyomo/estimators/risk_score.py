"""The best risk score from a raw table, with no settings to choose."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo.constraints.size import MaxSize
from slimpyomo.data.binarizer import MOST_CELLS, MOST_LINES, Binarizer, as_names
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import merge_rows
from slimpyomo.data.raw import Flags
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.estimators.base import Problem, Training, column_of
from slimpyomo.estimators.riskslim import RiskClassifier
from slimpyomo.estimators.tuning import Tuner
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points, read_points
from slimpyomo.models.parts.intercept import refuse_ties_to_free_intercept
from slimpyomo.models.parts.logistic import FreeScaleError, Scale
from slimpyomo.models.riskslim import riskslim_mip

_LEAST_ROWS = 10  # on each side of a line
_FEWEST_CUTS, _MOST_CUTS = 9, 19
# Lines are thinned until there are about as many subsets as a proof gets through in seconds.
_MOST_SUBSETS, _FEWEST_LINES = math.comb(80, 5), 50


class RiskScoreClassifier(RiskClassifier):
    """The risk score that is meant to do best on new rows: it chooses its lines and ridge, then proves the card.

    The scale is free. If a block needs a fixed one, it is chosen too. ``result_.notes`` says what was chosen.
    The parameters and attributes that are not listed here are those of `RiskSLIMClassifier`.

    Parameters
    ----------
    ridge : float or "auto"
        As in `riskslim_mip`. "auto" shrinks weak effects more than strong ones.
    binarizer : Binarizer, optional
        By default ``Binarizer(9, strategy="balanced", group_categories=True)``, with more cuts on a large table.
        A learnt line needs 10 rows on each side, unless `min_rows` is set. If there are too many lines for a quick
        proof, the least promising are left out; those that you name never are.

    Attributes
    ----------
    ridge_ : float
    """

    def __init__(
        self,
        max_size: int | None = 5,
        *,
        constraints: Iterable[BlockRule] | None = (),
        ridge: float | str = "auto",
        points: Points = (-5, 5),
        c0: float | None = None,
        binarizer: Binarizer | None = None,
        positive: Any = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_size = max_size
        self.constraints = constraints
        self.ridge = ridge
        self.points = points
        self.c0 = c0
        self.binarizer = binarizer
        self.positive = positive
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _default_binarizer(self) -> Binarizer:
        return Binarizer(_FEWEST_CUTS, strategy="balanced", group_categories=True)

    def _fitted_binarizer(self, binarizer: Binarizer, training: Training) -> Binarizer:
        unit, (rows, columns) = _unit_of(training.weights), training.frame.shape
        weights = training.weights / unit
        if self.binarizer is None:
            # As for a histogram, the best number of bins grows with the cube root of the rows: here the rarer class's.
            rarer = min(weights @ training.is_positive, weights @ ~training.is_positive)
            wanted = np.clip(round(rarer ** (1 / 3)), _FEWEST_CUTS, _MOST_CUTS)
            binarizer.set_params(max_cuts=int(max(1, min(wanted, min(MOST_LINES, MOST_CELLS // rows) // columns - 2))))
        least = number(binarizer.min_rows, "min_rows", low=0) / unit or min(_LEAST_ROWS, float(weights.sum()) / 10)
        return super()._fitted_binarizer(binarizer.set_params(min_rows=least), training._replace(weights=weights))

    def _problem(self, training: Training, binarizer: Binarizer, lines: pd.DataFrame) -> Problem:
        if isinstance(self.ridge, str) and self.ridge != "auto":
            raise InputError(f"ridge must be a number or 'auto', not {self.ridge!r}.")
        size = None if self.max_size is None else MaxSize(self.max_size).k
        cuts, unit = dict(binarizer.cuts_), _unit_of(training.weights)
        tuner = Tuner(merge_rows(lines, training.is_positive, training.weights), list(cuts.values()), size, unit)
        self.ridge_ = tuner.ridge() if self.ridge == "auto" else number(self.ridge, "ridge", low=0)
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
        return _TunedProblem(**vars(problem), tuner=tuner, one_way=one_way, notes=[note])

    def _model(self, problem: Any) -> pyo.ConcreteModel:
        blocks = [*problem.blocks, *[partial(no_zig_zags, problem.one_way)] * bool(problem.one_way)]
        try:
            model = riskslim_mip(
                problem.data,
                points=problem.points,
                c0=self.c0,
                scale=problem.scale,
                ridge=self.ridge_,
                constraints=blocks,
            )
            if problem.scale == "free":
                refuse_ties_to_free_intercept(model)
        except FreeScaleError:
            self._fix_scale(problem)
            return self._model(problem)
        return model

    def _solve(self, problem: Any, clock: Clock) -> Any:
        try:
            result = super()._solve(problem, clock)
        except FreeScaleError:  # a lazy rule has asked for a card's risks
            self._fix_scale(problem)
            return self._solve(problem, clock)
        except InfeasibleError as error:
            if no_zig_zags.__name__ not in error.blocks:
                raise
            problem.one_way = []  # the user's blocks come first
            return self._solve(problem, clock)
        return replace(result, notes=(*problem.notes, *result.notes))

    def _fix_scale(self, problem: "_TunedProblem") -> None:
        domains = read_points(problem.data, problem.points, default=(-5, 5)).values()
        problem.scale = problem.tuner.scale(
            self.ridge_, round(np.median([max(-domain.low, domain.high) for domain in domains]))
        )
        problem.notes.append(f"A block needs a fixed scale, so a point is worth {problem.scale:g} in log-odds.")


@dataclass
class _TunedProblem(Problem):
    tuner: Tuner
    one_way: list[str]  # the lines that share a sign with the others of their column
    notes: list[str]
    scale: Scale = "free"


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


def _unit_of(weights: Floats) -> float:
    """Return the weight that counts as one row. Whole weights are counts; others add up to Kish's effective rows."""
    return 1.0 if (weights == weights.round()).all() else float(weights @ weights / weights.sum())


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
