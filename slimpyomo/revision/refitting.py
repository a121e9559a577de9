"""The best card that keeps an expert's edits, and what they cost."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from sklearn.base import clone

from slimpyomo import models
from slimpyomo.cards.card import Card
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import is_questionnaire
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.constraints import MaxSize, MaxSources, Require
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import numeric_column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import RawColumn
from slimpyomo.data.scales import step_cuts
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.solve import solve
from slimpyomo.errors import InfeasibleError, InputError, list_some
from slimpyomo.estimators.base import CardEstimator, column_of, listed_blocks
from slimpyomo.estimators.blocks import group_columns, line_name, names_in, restate
from slimpyomo.estimators.riskslim import deciding_by_total
from slimpyomo.estimators.tuned import no_zig_zags
from slimpyomo.evaluation.fitted import card_of, result_of, unwrap
from slimpyomo.evaluation.measures import TITLES, measure
from slimpyomo.evaluation.predictions import score
from slimpyomo.evaluation.sample import Sample
from slimpyomo.models.parts.blocks import BlockRule, attach, name_of
from slimpyomo.revision.edits import Lines
from slimpyomo.revision.rows import dataset_for
from slimpyomo.warning_classes import SlimPyomoWarning, TableWarning

_FACTORIES: dict[str, Callable[..., pyo.ConcreteModel]] = {
    "risk": models.riskslim_mip,
    "survival": models.survival_mip,
    "ordinal": models.ordinal_mip,
    "score": models.slim_binary_ip,
    "checklist": models.checklist_ip,
    "any": models.any_of_ip,
    "list": models.decision_list_ip,
    "dnf": models.rule_set_ip,
    "cnf": models.rule_set_ip,
}
_LIMITS = {"max_size": MaxSize, "max_questions": MaxSources}


def refit(
    model: Any,
    X: Any,
    y: Any,
    *,
    cuts: Mapping[str, Any] | None = None,
    points: Mapping[str, int] | None = None,
    drop: Iterable[str] = (),
    add: Iterable[str | Cut] = (),
    constraints: Iterable[BlockRule] | None = (),
    sample_weight: Any = None,
    strata: Any = None,
    solver: str = "scip",
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    **terms: Any,
) -> Result | RuleResult:
    """Edit a card's lines, then prove the best card on them that keeps the edits.

    The points that are not fixed are chosen again, and a line that was not edited may leave the card.

    Parameters
    ----------
    model : card, result or fitted estimator
        An estimator brings all the rules of its fit: its blocks, limits, ridge, and the way that it cuts a column.
        A card does not remember them.
    X, y, sample_weight
        As in `evaluate`.
    cuts : mapping, optional
        By line, a new value or a new line: ``{"age >= 62": 60}``.
    points : mapping, optional
        By line, the points that it must have.
    drop, add : list
        Lines or columns to take off, and to put on. A column is put on with its best thresholds or categories.
    constraints : list of blocks
    strata : array-like, optional
        For a card that has strata, that of each row.
    solver, time_limit, n_jobs
        As in `solve`. The time limit is for each of two solves: with the edits, and without.
    **terms
        Other arguments of the card's factory, such as `ridge`, `scale` or `positive_weight`.

    Returns
    -------
    Result or RuleResult
        Its `edit_cost` is its loss less that of the best card on the unedited lines, and its notes put that in words.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(2).fit(X, y > 140)
    >>> edited = sp.refit(score, X, y > 140, cuts={"bmi": 30})
    >>> list(edited.scorecard.points), round(edited.edit_cost, 3)
    (['s5 >= 4.6', 'bmi >= 30'], 0.026)
    """
    card, sample = card_of(model), Sample.read(X, y, sample_weight)
    source, frame = unwrap(model, sample.X)
    if getattr(card, "strata", None) and strata is None:
        raise InputError("This card has an intercept for each stratum. Pass each row's stratum as strata.")
    if isinstance(card, RuleSet) and not all(holds for rule in card.rules for _, holds in rule):
        raise InputError("These rules negate some conditions. Give each negation a line of its own, or fit anew.")
    known = {*_LIMITS, no_zig_zags.__name__, *map(name_of, listed_blocks(constraints))}
    names = source.blocks if isinstance(source, Result | RuleResult) else ()
    if lacking := {name for name in names if name.rstrip("_0123456789") not in known and name not in known}:
        message = (
            f"A result holds only the names of its blocks: {list_some(sorted(lacking))}. Pass them as constraints."
        )
        raise InputError(f"{message} To do without them, pass its card.")
    settings = source.get_params(deep=False) if isinstance(source, CardEstimator) else {}
    settings |= {"ridge": source.ridge_} if hasattr(source, "ridge_") else {}
    blocks = [*listed_blocks(settings.get("constraints")), *listed_blocks(constraints)]
    job = _Job(source, card, card._frame(frame), sample, strata, blocks, settings, terms)
    options: dict[str, Any] = {"solver": solver, "time_limit": time_limit, "n_jobs": n_jobs, "verbose": False}
    result: Any = solve(job.model(Lines.of(card).edit(job.frame, cuts, points, drop, add, job.lines_of)), **options)
    result = replace(result, _is_a_refit=True)
    if result.status == "interrupted":
        return result
    try:
        with warnings.catch_warnings(action="ignore", category=SlimPyomoWarning):
            unedited: Any = solve(job.model(Lines.of(card)), **options) if cuts or points or drop or add else result
    except InfeasibleError:
        unedited = None
    return _with_cost(result, unedited, job)


@dataclass
class _Job:
    source: Any
    card: Card
    frame: pd.DataFrame
    sample: Sample
    strata: Any
    blocks: list[Any]
    settings: dict[str, Any]  # of the estimator, if there is one
    terms: dict[str, Any]

    def model(self, lines: Lines) -> pyo.ConcreteModel:
        """What a block names but is not on offer stands in the model as a line that cannot be selected."""
        values = {
            name: cut(self.frame[cut.column]) if cut else numeric_column(self.frame[name], f"Column {name!r}")
            for name, cut in lines.cuts.items()
        }
        numeric = [name for name, column in values.items() if not np.isin(column, (0, 1)).all()]
        binarizer, sources = self._binarizer(lines, numeric), {name: lines.column_of(name) for name in values}
        group_columns(self.blocks, self.frame)
        blocks = [b if numeric and hasattr(b, "row") else restate(b, self.frame, binarizer) for b in self.blocks]
        named = [name for name in names_in(blocks) if column_of(name, self.frame)] + ["no line"] * (not values)
        absent = dict.fromkeys((name for name in named if name not in {*sources, *sources.values()}), 0.0)
        features = pd.DataFrame(values | absent, self.frame.index)
        data = dataset_for(self.card, features, self.frame, self.sample, sources=sources, strata=self.strata)
        blocks += [limit(self.settings[name]) for name, limit in _LIMITS.items() if self.settings.get(name) is not None]
        blocks += [Require(lines.required)] if lines.required else []
        if one_way := self._one_way(lines):
            blocks.append(partial(no_zig_zags, one_way))
        factory = models.slim_ip if numeric and self.card.kind == "score" else _FACTORIES[self.card.kind]
        factory = models.rule_set_hamming_ip if self.settings.get("loss") == "hamming" else factory
        model = factory(data, **self._arguments(factory, lines, binarizer))
        model = deciding_by_total(model, blocks) if self.card.kind == "risk" else attach(model, blocks)
        model.formulation.cuts = {name: cut for name, cut in lines.cuts.items() if cut}
        model.formulation.columns = self.card.columns or tuple(self.frame.columns)
        for name in absent:
            model.selected[name].fix(0)
        return model

    def lines_of(self, column: str) -> dict[str, Cut]:
        """Cut a column as the fit would have. A card on a Dataset's numbers takes one more as it stands."""
        values, card = self.frame[[column]], self.card
        if not card.cuts and not isinstance(self.source, CardEstimator):
            numbers = RawColumn(column, self.frame[column]).readable_numbers
            if getattr(card, "numeric", ()) or np.isin(numbers, (0, 1)).all():
                return {}
        if isinstance(self.source, CardEstimator):
            estimator = clone(self.source).set_params(constraints=[*self.blocks, Require(column)])
            with warnings.catch_warnings(action="ignore", category=TableWarning):  # the fit has given these
                cuts = estimator._read(self.frame, self.sample.target, self.sample.weight).binarizer.cuts_
        elif isinstance(card, Scorecard) and is_questionnaire(card):
            cuts = step_cuts(values, None, (), next(iter(card.cuts.values())).if_missing)
        else:
            labels = dataset_for(card, pd.DataFrame({"none": 0}, self.frame.index), self.frame, self.sample).y
            has_signs = card.kind not in ("checklist", "any", "dnf", "cnf")
            cuts = Binarizer(keep=[column], complements=not has_signs).fit(values, labels, self.sample.weight).cuts_
        if not (offered := {line: cut for line, cut in cuts.items() if cut.column == column}):
            raise InputError(f"The column {column!r} gives no line, or is kept off the card. Add a line of your own.")
        return offered

    def _one_way(self, lines: Lines) -> list[str]:
        """Return the thresholds that share a sign within their column, if the fit had that rule."""
        turning = getattr(self.source, "_free_to_turn", None)
        if turning is None:  # a result, or an estimator of an early release, shows only the turns on its card
            if no_zig_zags.__name__ not in getattr(result_of(self.source), "blocks", ()):
                return []
            points, cuts = getattr(self.card, "points", {}), self.card.cuts
            signs = Counter(
                column for column, _ in {(c.column, points[j] > 0) for j, c in cuts.items() if c.test[0] == ">"}
            )
            turning = [column for column, count in signs.items() if count > 1]
        return [line for line, cut in lines.cuts.items() if cut and cut.test[0] == ">" and cut.column not in turning]

    def _binarizer(self, lines: Lines, numeric: list[str]) -> Binarizer:
        binarizer = Binarizer()
        binarizer.columns_ = tuple(self.frame.columns)
        binarizer.cuts_ = {name: cut or Cut(name, "=", 1) for name, cut in lines.cuts.items() if name not in numeric}
        return binarizer

    def _arguments(self, factory: Callable[..., Any], lines: Lines, binarizer: Binarizer) -> dict[str, Any]:
        """Take what the card shows of its model, then the estimator's settings, and then the caller's."""
        card, taken = self.card, inspect.signature(factory).parameters.keys() - {"data", "constraints"}
        if unknown := self.terms.keys() - taken:
            raise InputError(f"refit has no option {list_some(unknown)} for this card. See {list_some(sorted(taken))}.")
        if lines.fixed and "points" not in taken:
            raise InputError("This kind of card has no points to choose. Edit its cuts, or drop or add lines.")
        shown = {"horizons": getattr(card, "horizons", None), "length": max(len(lines.cuts), 1), "form": card.kind}
        if isinstance(card, Scorecard):
            shown["scale"] = card.scale if isinstance(card.intercept, int) and not card.strata else "free"
        shown |= {"max_complexity": card.complexity} if isinstance(card, RuleSet) else {}
        settings = {name: value for name, value in self.settings.items() if name not in ("horizons", "loss", "points")}
        arguments = {name: value for name, value in (shown | settings | self.terms).items() if name in taken}
        return arguments | ({"points": self._domains(lines, binarizer)} if "points" in taken else {})

    def _domains(self, lines: Lines, binarizer: Binarizer) -> dict[str, Any]:
        card: Any = self.card
        most = max([10 if card.kind == "score" else 5, *map(abs, card.points.values())])
        usual: Any = (0 if is_questionnaire(card) else -most, most)
        given = self.settings.get("points", usual)
        if not isinstance(given, Mapping):
            given, usual = {}, given
        own = {line_name(name, binarizer): values for name, values in given.items()}
        domains = {name: own.get(name, own.get(lines.column_of(name), usual)) for name in lines.cuts}
        return domains | {name: {value} for name, value in lines.fixed.items()}


def _with_cost(result: Any, unedited: Any, job: _Job) -> Result | RuleResult:
    old, new, notes = job.card, card_of(result), []
    if isinstance(old, Scorecard) and isinstance(new, Scorecard):
        result = replace(result, scorecard=replace(new, credit=old.credit))
        if old._decides and not new._decides:
            notes.append("The old decision total was that of other points. Choose one again, or pass DecisionPoint.")
    if unedited is None:
        return replace(result, notes=("No card on the unedited lines meets the blocks.", *notes, *result.notes))
    if unedited is not result:
        sample = replace(job.sample, X=job.frame)
        before, after = (measure(score(one, sample))["estimate"] for one in (unedited, result))
        ranking = before.index[0]
        notes.append(
            f"The edits take the training loss from {unedited.loss:.6f} to {result.loss:.6f} "
            f"({result.loss - unedited.loss:+z.6f}),\n"
            f"and {TITLES[ranking]} from {before[ranking]:.3f} to {after[ranking]:.3f}."
        )
        if card_of(unedited)._fingerprint != old._fingerprint:
            notes.append(f"That is against the best card on the unedited lines, which here is {card_of(unedited)!r}.")
        notes += ["The solve without the edits ended unproved, so their cost may be higher."] * (
            unedited.status != "optimal"
        )
    return replace(result, edit_cost=result.loss - unedited.loss, notes=(*notes, *result.notes))
