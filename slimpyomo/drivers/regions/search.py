"""The compiled search for the best conjunction."""

import math
from collections.abc import Iterable

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.pricing import by_extension, exactly
from slimpyomo.kernels.rules.conditions import Conditions
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.models.parts.region import Region
from slimpyomo.models.parts.rule_pool import Rule


def best_conjunction(region: Region, threads: int, clock: Clock) -> tuple[Rule, bool]:
    """Return the best conjunction found, if any, and whether none is better.

    The greatest average is found by Dinkelbach's method: weigh rows against the best average so far, and repeat.
    """
    order = np.argsort(-region.weights / region.counts, kind="stable")
    conditions, weights, counts = Conditions.build(region.holds[order]), region.weights[order], region.counts[order]
    allowed, most = np.arange(len(region.features)), float(region.most) if region.most < counts.sum() else math.inf
    plain = PricingProblem(
        weights, counts, conditions.everyone, allowed, region.longest, 0.0, float(region.least), most, True
    )
    if region.goal == "reduced cost":
        plain = PricingProblem(-weights, np.zeros(0), conditions.everyone, allowed, region.longest, region.price)
    best: Rule = ()
    value, slack = -math.inf, 1e-13 * float(np.abs(weights).sum())

    def takes_any(found: Iterable[tuple[float, Rule]]) -> bool:
        nonlocal best, value
        before = value
        for _, rule in found:
            if (its_value := region.value(rule)) > value:
                best, value = rule, its_value
        return value > before

    def to_beat() -> tuple[PricingProblem, float]:
        if region.goal == "average" and best:
            return plain._replace(gain=weights - value * counts), slack
        return plain, value + region.price + slack

    # Charging each row a share of the mean weight, or of a high one, leads the beam to small regions.
    for toll in (0.0, weights.sum() / counts.sum(), *np.quantile(weights / counts, (0.75, 0.95))):
        if not (best and clock.expired):
            takes_any(by_extension(conditions, plain._replace(gain=plain.gain - toll * counts), -math.inf, 10))
    is_complete = False
    while not is_complete and not clock.expired:
        if not takes_any(by_extension(conditions, *to_beat(), 10)):
            found = exactly(conditions, *to_beat(), 1, clock, threads)
            is_complete = (not takes_any(found.rules) or region.goal != "average") and found.is_complete
    for j in best:
        if len(best) > 1 and region.value(shorter := tuple(k for k in best if k != j)) >= value:
            best, value = shorter, region.value(shorter)
    return best, is_complete
