"""The smallest call of each entry kernel of rule sets and heavy sets."""

import numpy as np

from slimpyomo.kernels.lanes import LANES
from slimpyomo.kernels.rules.conditions import Conditions
from slimpyomo.kernels.rules.conjunctions import Best, PricingProblem, Stack, explore, extend
from slimpyomo.kernels.rules.pairs import find_nearest, match
from slimpyomo.kernels.rules.walk import Terrain, Walker, walk
from slimpyomo.kernels.tree import samples

_CONDITIONS = Conditions.build(np.eye(2, dtype=np.bool_))
_BOTH = np.arange(2, dtype=np.int64)


def call_first() -> None:
    samples.call_first()
    problem, best = PricingProblem(np.ones(2), np.zeros(0), _CONDITIONS.everyone, _BOTH, 1, 0.0), Best.build(1, 1, 0.0)
    explore(_CONDITIONS, problem, Stack.build(problem), best, 0, 1, 0.0, 0)
    extend(_CONDITIONS, problem, _BOTH[:0], 1, 1.0, best)
    find_nearest(np.zeros((1, 1), np.uint64), np.zeros((1, LANES), np.uint64), 1, np.zeros((1, 1), np.int64))
    match(_BOTH[None, :], _BOTH[:1], np.ones(2), np.zeros(1))


def call_meanwhile() -> None:
    costs, zero, rules = np.zeros((1, 2)), np.zeros(1), np.zeros((1, 1), np.int64)
    no = np.zeros(1, np.bool_)
    terrain = Terrain(costs, costs, no, no, costs, costs, zero, zero, zero, _BOTH, _BOTH, 2, 0.0)
    walk(_CONDITIONS, terrain, Walker(rules, _BOTH[1:], zero, np.zeros(1, np.uint64)), 0, 0.0, 1.0, rules)
