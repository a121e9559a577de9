"""The total at which the report and the command give a sensitivity, for a card that has none of its own.

A risk above 50% may flag nobody. They flag from the mean risk up, which for a calibrated card is where
sensitivity plus specificity is highest.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from slimpyomo.cards.card import Card
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.evaluation.lending import scores_of
from slimpyomo.evaluation.scoring import Evaluation


def headline_total(card: Card, scored: Evaluation | None) -> float | None:
    """Take the mean risk from the card's own counts, or else from these rows."""
    if not isinstance(card, Scorecard) or not card._gives_risks or card._decides or not (card.bands or scored):
        return None
    if card.bands:
        totals, weights = np.array(card.bands)[:, [0, 3]].T
    elif scored:
        totals, weights = scored.predictions[["total", "weight"]].to_numpy().T
    edge = logit(np.average(card.risk(totals), weights=weights)) / card.scale - card.intercept
    total = float(totals[totals >= edge - 1e-9].min(initial=totals.max()))
    return round(total, 10) if total > totals.min() else None


def flagging(evaluation: Evaluation, total: float | None) -> Evaluation:
    """Return the evaluation of flagging from this total. Each fold of a cross-validation gets its own."""
    if total is None or "flagged" in evaluation.predictions:
        return evaluation
    totals = [headline_total(card, evaluation) if evaluation.gaps else total for card in evaluation.cards]
    folds: Any = evaluation.cards
    cards = tuple(replace(card, decision_total=own) for card, own in zip(folds, totals, strict=True))
    rows = evaluation.predictions
    ends = np.array([card.boundary for card in cards])
    return replace(
        evaluation,
        cards=cards,
        predictions=rows.assign(flagged=rows["total"].round(10) > ends[rows["fold"]]),
    )


def on_the_scale_of(card: Card, evaluation: Evaluation) -> Evaluation:
    """Give the evaluated cards a lender's scale, and any cutoff: each fold then approves from the same score."""
    if not isinstance(card, Scorecard) or card.credit is None or not evaluation.cards[0]._gives_risks:
        return evaluation
    folds: Any = evaluation.cards
    cards = tuple(replace(one, credit=card.credit) for one in folds)
    evaluation = replace(evaluation, cards=cards)
    if card.cutoff is None or (evaluation.gaps and "flagged" in evaluation.predictions):  # a block has set each fold's
        return evaluation
    is_refused = scores_of(evaluation) < card.cutoff - 1e-8
    cards = cards if evaluation.gaps else (cards[0].with_cutoff(card.cutoff),)
    return replace(evaluation, cards=cards, predictions=evaluation.predictions.assign(flagged=is_refused))


def with_headline(evaluation: Evaluation) -> Evaluation:
    return flagging(evaluation, headline_total(evaluation.cards[0], evaluation))
