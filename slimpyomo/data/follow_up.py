"""Times to an event, for rows of which some were lost to follow-up."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.data.checks import positive_number
from slimpyomo.data.columns import Floats, plain
from slimpyomo.data.raw import Flags
from slimpyomo.data.thresholds import roundest
from slimpyomo.data.trials import Places, Trials
from slimpyomo.errors import InputError, list_some

MOST_HORIZONS = 50
_EVENTS_BY_DEFAULT_HORIZONS = np.array([[0.2, 0.4], [0.5, 0.7], [0.75, 0.9]])


def checked_horizons(horizons: Any) -> tuple[float, ...]:
    """Return distinct positive times, rising. One may be given bare."""
    listed = list(horizons) if isinstance(horizons, Iterable) and not isinstance(horizons, str) else [horizons]
    times = sorted({positive_number(plain(horizon), "Each horizon") for horizon in listed})
    if not 0 < len(times) <= MOST_HORIZONS:
        raise InputError(f"There are {len(times):,} horizons. Give from 1 to {MOST_HORIZONS}.")
    return tuple(int(time) if time.is_integer() else time for time in times)


def read_horizons(horizons: Any, time: Floats, event: Flags, weights: Floats) -> tuple[float, ...]:
    """Check the horizons against the follow-up. Without any, take round times that split the events about evenly."""
    counted = event & (weights > 0)
    if horizons is None:
        ends = np.quantile(time[counted], _EVENTS_BY_DEFAULT_HORIZONS, weights=weights[counted], method="inverted_cdf")
        low, high = ends[ends[:, 1] > 0].T
        horizons = roundest(np.nextafter(low, -1).clip(high / 100), high)[0] if len(high) else time[weights > 0].max()
    times = checked_horizons(horizons)
    require_follow_up(times[-1], time[weights > 0])
    if time[counted].min() > times[-1]:
        raise InputError(
            f"There are no events by the last horizon, {times[-1]:g}: the first is at {time[counted].min():g}. "
            "Give the horizons in the unit of the times, or choose later ones."
        )
    return times


def require_follow_up(horizon: float, time: Floats) -> None:
    if horizon > time.max():
        raise InputError(
            f"The horizon {horizon:g} is past the last follow-up, at {time.max():g}, so the risk by then is unknown. "
            "Give the horizons in the unit of the times, or choose an earlier one."
        )


def place_of_horizon(horizon: Any, horizons: Sequence[float]) -> int:
    """Return which of a card's horizons this is. None is the last."""
    if horizon is None:
        return len(horizons) - 1
    matches = np.isclose(horizons, positive_number(plain(horizon), "horizon"), rtol=1e-9, atol=0)
    if not matches.any():
        raise InputError(f"The card has no horizon {horizon!r}. Choose from {list_some(horizons, 50)}, or fit again.")
    return int(matches.argmax())


class FollowUp(NamedTuple):
    """By row: when it left, whether by the event or by a competing one, and its weight."""

    time: Floats
    event: Flags
    competing: Flags
    weights: Floats

    def of(self, rows: Flags) -> "FollowUp":
        return FollowUp._make(part[rows] for part in self)


def of_periods(row: Places, follow_up: FollowUp, horizons: Sequence[float]) -> Trials:
    """In a period's stratum, a row is positive if its event falls there, and negative if it came through.

    A row that was lost inside a period came through it if it was followed for at least half, and else left before it.
    After a competing event a row comes through every period, weighted by its chance of still being followed. The
    hazard is then that of the cumulative incidence (Berger, Schmid and others, 2020).
    """
    time, event, competing, weights = follow_up
    times, _, followed = kaplan_meier(time, event | competing, weights)
    own = np.maximum(followed[np.searchsorted(times, time)], 1e-300)

    def came_through(start: float, end: float) -> Floats:
        staying = np.minimum(followed[np.searchsorted(times[:-1], (start + end) / 2)] / own, 1)
        return np.where(event, time > end, np.where(competing, staying, 2 * time >= start + end))

    stages = (
        (event & (time <= end) & (time > start if start else True), came_through(start, end))
        for start, end in pairwise([0, *horizons])
    )
    return Trials.in_stages(row, stages, weights)


def kaplan_meier(time: Floats, event: Flags, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the distinct times, the chance of no event by each, and that of still being followed when it comes.

    Where times are equal, events come before losses.
    """
    times, place = np.unique(time, return_inverse=True)
    leaving, events = np.bincount(place, weights), np.bincount(place, weights * event)
    at_risk = np.maximum(leaving[::-1].cumsum()[::-1], 1e-300)
    kept = np.append(at_risk[1:], 0) / np.maximum(at_risk - events, 1e-300)
    return times, np.cumprod(1 - events / at_risk).clip(0), np.cumprod(np.append(1, kept[:-1].clip(max=1)))


def incidence(follow_up: FollowUp) -> tuple[Floats, Floats]:
    """Return the distinct times, and Aalen and Johansen's risk by each: with one kind of event, Kaplan-Meier's."""
    time, event, competing, weights = follow_up
    times, _, followed = kaplan_meier(time, event | competing, weights)
    events = np.bincount(np.searchsorted(times, time), weights * event)
    return times, (events / np.maximum(followed, 1e-300)).cumsum().clip(max=weights.sum()) / weights.sum()


def risks_by(horizons: Sequence[float], follow_up: FollowUp) -> Floats:
    """Return the observed risk by each horizon; NaN past the last follow-up, unless that ended in some event."""
    times, risks = incidence(follow_up)
    is_open = not (follow_up.event | follow_up.competing)[follow_up.time == times[-1]].all()
    by_then = np.append(0, risks)[np.searchsorted(times, horizons, side="right")]
    return np.where((np.array(horizons) > times[-1]) & is_open, np.nan, by_then)
