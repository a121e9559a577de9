"""Scored rows of a survival or ordinal card, seen as a yes/no outcome: an event by a horizon, or a grade or higher."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from slimpyomo.cards.card import Card
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import kaplan_meier, place_of_horizon, require_follow_up
from slimpyomo.data.raw import category_key, spelling
from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.intervals import Statistic


def stages_of(rows: pd.DataFrame, card: Card) -> list[Any]:
    """Return the horizons that these rows were followed to, or the grades but the lowest."""
    if isinstance(card, SurvivalCard):
        return [horizon for horizon in card.horizons if horizon <= rows["time"][rows["weight"] > 0].max()]
    return list(card.classes[1:]) if isinstance(card, GradeCard) else []


def at_usual_stage(rows: pd.DataFrame, card: Card) -> pd.DataFrame:
    """Take the last horizon that the rows allow, or the middle grade."""
    if isinstance(card, SurvivalCard):
        return _at_horizon(rows, (stages_of(rows, card) or card.horizons[:1])[-1])
    return at_stage(rows, card, card.classes[len(card.classes) // 2]) if isinstance(card, GradeCard) else rows


def at_stage(rows: pd.DataFrame, card: Card, stage: Any) -> pd.DataFrame:
    """Return the rows with the `positive`, `risk` and `margin` of one horizon or grade."""
    if isinstance(card, SurvivalCard):
        horizon = card.horizons[place_of_horizon(stage, card.horizons)]
        require_follow_up(horizon, rows["time"][rows["weight"] > 0].to_numpy())
        return _at_horizon(rows, horizon)
    if not isinstance(card, GradeCard):
        raise InputError("This card has one yes/no outcome, with no horizons or grades. Use the evaluation as it is.")
    if category_key(stage) not in (keys := list(map(category_key, card.classes)))[1:]:
        raise InputError(f"{stage!r} is no grade above the lowest. Choose from {list_some(card.classes[1:], 30)}.")
    rank = keys.index(category_key(stage))
    risk = sum(rows[f"probability_{grade}"] for grade in card.classes[rank:])
    return _with_risk(rows.assign(least_rank=rank, positive=rows["rank"] >= rank), risk)


def stage_in_words(rows: pd.DataFrame, card: Card) -> str:
    if "horizon" in rows:
        return f"by {rows['horizon'].iloc[0]:g}"
    return f"{spelling(card.classes[rows['least_rank'].iloc[0]])} or higher" if "rank" in rows else ""


def standing_in(rows: pd.DataFrame) -> pd.DataFrame:
    """At a horizon, move the weight of the rows that were lost before it to those whose outcome is known.

    Each of those is weighted by one over the Kaplan-Meier chance of being followed until its outcome was known.
    """
    if "horizon" not in rows or rows.empty:
        return rows
    time, weight, horizon = rows["time"].to_numpy(), rows["weight"].to_numpy(), rows["horizon"].iloc[0]
    if horizon > time.max() and not rows["event"][time == time.max()].all():
        return rows.assign(weight=0.0)
    times, _, followed = kaplan_meier(time, rows["event"].to_numpy(), weight)
    is_known = rows["positive"].to_numpy() | (time >= horizon)
    return rows.assign(weight=is_known * weight / followed[np.searchsorted(times, np.minimum(time, horizon))])


def with_known_outcome(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that have weight, once they stand in for any that were lost."""
    rows = standing_in(rows[rows["weight"] > 0])
    return rows[rows["weight"] > 0]


def allowing_for_losses(rows: pd.DataFrame) -> Callable[[Statistic], Statistic]:
    """Return what adds each row's influence by way of the weights, which are themselves estimated.

    A loss at some time raises the weight of all the rows followed beyond it, and a row that stays lowers it.
    """
    if "horizon" not in rows or rows.empty:
        return lambda statistic: statistic
    time, weight, horizon = rows["time"].to_numpy(), rows["weight"].to_numpy(), rows["horizon"].iloc[0]
    place, is_lost = (
        np.unique(np.minimum(time, horizon), return_inverse=True)[1],
        ~rows["event"].to_numpy() & (time < horizon),
    )

    def beyond(values: Floats) -> Floats:
        return np.append(np.bincount(place, values)[::-1].cumsum()[::-1][1:], 0)

    losses = np.bincount(place, weight * is_lost)
    exposed = np.maximum(beyond(weight) + losses, 1e-300)

    def allowed(statistic: Statistic) -> Statistic:
        if statistic.influence is None:
            return statistic
        effect = beyond(statistic.influence) / exposed
        expected = np.append(0, (effect * losses / exposed).cumsum())[place + is_lost]
        return statistic._replace(influence=statistic.influence + weight * (is_lost * effect[place] - expected))

    return allowed


def _at_horizon(rows: pd.DataFrame, horizon: float) -> pd.DataFrame:
    positive = rows["event"] & (rows["time"] <= horizon)
    return _with_risk(rows.assign(horizon=horizon, positive=positive), rows[f"risk_by_{horizon}"])


def _with_risk(rows: pd.DataFrame, risk: Any) -> pd.DataFrame:
    return rows.assign(risk=risk.clip(0, 1), margin=logit(risk.clip(1e-15, 1 - 1e-15)))
