"""Scores with several intercepts, by writing out every trial and fitting every card. Nothing here uses the product."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Expanded(NamedTuple):
    """A line for each yes/no trial."""

    row: np.ndarray
    stratum: np.ndarray
    yes: np.ndarray


def person_periods(event, time, horizons):
    lines = []
    for row, (happened, until) in enumerate(zip(event, time, strict=True)):
        for period, (start, end) in enumerate(zip([0, *horizons], horizons, strict=False)):
            if happened and until <= end:
                lines.append((row, period, 1))
                break
            if not happened and until < (start + end) / 2:
                break
            lines.append((row, period, 0))
    return Expanded(*np.array(lines).T)


def person_grades(rank, grades):
    lines = [(row, k, own > k) for row, own in enumerate(rank) for k in range(min(own + 1, grades - 1))]
    return Expanded(*np.array(lines).T)


def least_objectives(X, points, weights, expanded, ridge):
    """Return each card's loss plus ridge, at its best scale of 0 or more and its best intercepts."""
    weight, yes = weights[expanded.row] / weights.sum(), expanded.yes
    member = expanded.stratum[:, None] == np.unique(expanded.stratum)
    member = member[:, ((weight * yes) @ member > 0) & ((weight * (1 - yes)) @ member > 0)]
    weight, totals = weight * member.any(axis=1), points @ np.asarray(X, float)[expanded.row].T
    design = np.concatenate([totals[..., None], np.broadcast_to(member, (*totals.shape, member.shape[1]))], axis=2)
    springs = np.zeros((len(points), design.shape[2]))
    springs[:, 0] = ridge / weights.sum() * (points**2).sum(axis=1)

    def objective(link):
        log_odds = (design @ link[..., None])[..., 0]
        return np.logaddexp(0, (1 - 2 * yes) * log_odds) @ weight + (springs * link**2).sum(axis=1) / 2

    rates = (weight * yes) @ member / (weight @ member)
    link = np.tile(np.append(0, np.log(rates / (1 - rates))), (len(points), 1))
    flat = value = objective(link)
    lengths = np.ones(len(points))
    for _ in range(80):
        risk = expit((design @ link[..., None])[..., 0])
        slope = ((weight * (risk - yes))[:, None] @ design)[:, 0] + springs * link
        hessian = design.transpose(0, 2, 1) * (weight * risk * (1 - risk))[:, None] @ design
        step = np.linalg.solve(hessian + (springs + 1e-13)[..., None] * np.eye(link.shape[1]), slope[..., None])[..., 0]
        if (step * slope).sum(axis=1).max() < 1e-11:
            break
        reached = objective(trial := link - lengths[:, None] * step)
        falls = reached <= value + 1e-15
        link, value = np.where(falls[:, None], trial, link), np.where(falls, reached, value)
        lengths = np.where(falls, 1, lengths / 4)
    return np.where(link[:, 0] > 0, value, flat)


def meets_some_total(totals, y, weights, min_sensitivity, min_specificity):
    """Say, for each card's totals, whether flagging from one of them upwards, or flagging nobody, meets both limits."""
    flagged = totals[:, None, :] >= np.column_stack([totals, np.full(len(totals), np.inf)])[..., None]
    sensitivity, alarms = (flagged @ (weights * side) / (weights @ side) for side in (y, ~y))
    return ((sensitivity >= min_sensitivity - 1e-9) & (1 - alarms >= min_specificity - 1e-9)).any(axis=1)
