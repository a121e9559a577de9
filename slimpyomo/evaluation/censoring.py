"""Making up for the rows that were lost to follow-up before a horizon. Rows without one are left as they are."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import FollowUp, kaplan_meier
from slimpyomo.data.raw import Flags
from slimpyomo.evaluation.intervals import Statistic


def standing_in(rows: pd.DataFrame) -> pd.DataFrame:
    """At a horizon, move the weight of the rows that were lost before it to those whose outcome is known.

    Each of those is weighted by one over the Kaplan-Meier chance of being followed until its outcome was known.
    """
    if "horizon" not in rows or rows.empty:
        return rows
    time, weight, horizon = rows["time"].to_numpy(), rows["weight"].to_numpy(), rows["horizon"].iloc[0]
    if horizon > time.max() and not _has_ended(rows)[time == time.max()].all():
        return rows.assign(weight=0.0)
    times, _, followed = kaplan_meier(time, _has_ended(rows), weight)
    is_known = _has_ended(rows) | (time >= horizon)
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
    place, is_lost = np.unique(np.minimum(time, horizon), return_inverse=True)[1], ~_has_ended(rows) & (time < horizon)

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


def follow_up_of(rows: pd.DataFrame) -> FollowUp:
    competing = rows["competing"].to_numpy() if "competing" in rows else np.zeros(len(rows), np.bool_)
    return FollowUp(rows["time"].to_numpy(), rows["event"].to_numpy(), competing, rows["weight"].to_numpy())


def _has_ended(rows: pd.DataFrame) -> Flags:
    """Say whether each row's follow-up ended in an event of any kind."""
    return (rows["event"] | rows.get("competing", False)).to_numpy()
