"""The best card that keeps an expert's edits, and what they cost."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.scores.logistic.full_size import MOST_LINES_OF_A_SMALL_CARD
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.estimators.recipe import solve_model
from slimpyomo.estimators.training import Training
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.measures import TITLES
from slimpyomo.evaluation.scoring import evaluate
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.revision.edits import Edits, Lines
from slimpyomo.revision.first_fit import FirstFit
from slimpyomo.revision.rows import training_for
from slimpyomo.warning_classes import SlimPyomoWarning


def refit(
    model: Any,
    X: Any,
    y: Any,
    *,
    cuts: Mapping[str, Any] | None = None,
    points: Mapping[str, int | Mapping[str, int]] | None = None,
    merge: Mapping[str, Iterable[str]] | None = None,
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
        An estimator brings all the rules of its fit: its blocks, limits, ridge, and the way that it bins a column.
        A card does not remember them.
    X, y, sample_weight
        As in `evaluate`.
    cuts : mapping, optional
        By line, a new value or a new line: ``{"age >= 62": 60}``. Or by column, all its thresholds:
        ``{"age": [40, 60]}``.
    points : mapping, optional
        By line, the points that it must have. Or by column and bin, those that it must print:
        ``{"age": {"60 or more": 4}}``. Bins are named as they are after `cuts`.
    merge : mapping, optional
        By column, bins that must have the same points: ``{"age": ["under 40", "40 to 59"]}``.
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
    card = card_of(model)
    if getattr(card, "strata", None) and strata is None:
        raise InputError("This card has an intercept for each stratum. Pass each row's stratum as strata.")
    if isinstance(card, RuleSet) and not all(holds for rule in card.rules for _, holds in rule):
        raise InputError("These rules negate some conditions. Give each negation a line of its own, or fit anew.")
    training = training_for(model, X, y, sample_weight, terms.pop("horizons", None))
    fit = FirstFit.of(unwrap(model)[0], training._replace(strata=strata, columns=card.columns), constraints, terms)
    edits, options = Edits(cuts, points, merge, drop, add), {"solver": solver, "n_jobs": n_jobs, "verbose": False}

    def best_on(lines: Lines) -> Any:
        return solve_model(fit.model_on(lines), time_limit, fit.is_full_size, **options)

    result = replace(best_on(Lines.of(card, fit.rare).edit(fit.training, edits, fit.lines_of)), _is_a_refit=True)
    if isinstance(card, Scorecard):
        result = _like(card, result)
    if result.status == "interrupted":
        return result
    try:
        with warnings.catch_warnings(action="ignore", category=SlimPyomoWarning):
            unedited = best_on(Lines.of(card, fit.rare)) if any(edits) else result
            notes = [] if unedited is result else _cost_in_words(result, unedited, card, training)
    except InfeasibleError:
        return replace(result, notes=("No card on the unedited lines meets the blocks.", *result.notes))
    return replace(result, edit_cost=result.loss - unedited.loss, notes=(*notes, *result.notes))


def _like(old: Scorecard, result: Result) -> Result:
    kept = {name: getattr(old, name) for name in ("credit", "positive_is_a_guess", "reason_codes")}
    new = replace(result.scorecard, **kept)
    if not old._decides or new._decides:
        return replace(result, scorecard=new)
    note = "The old decision total was that of other points. Choose one again, or pass DecisionPoint."
    return replace(result, scorecard=new, notes=(note, *result.notes))


def _cost_in_words(result: Any, unedited: Any, old: Any, training: Training) -> list[str]:
    before, after = (
        evaluate(one, training.frame, training.y, sample_weight=training.weights).metrics()["estimate"]
        for one in (unedited, result)
    )
    ranking = before.index[0]
    notes = [
        f"The edits take the training loss from {unedited.loss:.6f} to {result.loss:.6f} "
        f"({result.loss - unedited.loss:+z.6f}),\n"
        f"and {TITLES[ranking]} from {before[ranking]:.3f} to {after[ranking]:.3f}."
    ]
    if card_of(unedited)._fingerprint != old._fingerprint and len(old.features) <= MOST_LINES_OF_A_SMALL_CARD:
        notes.append(f"That is against the best card on the unedited lines, which here is {card_of(unedited)!r}.")
    if unedited.status != "optimal":
        notes.append(
            f"The solve without the edits ended with a gap of {unedited.gap:.2%}, so their cost may be higher."
        )
    return notes
