"""Calls that compile the kernels of rule sets and heavy sets, with the types that the drivers pass."""

import numpy as np

from slimpyomo.kernels.conditions import Conditions
from slimpyomo.kernels.conjunctions import Best, Question, Stack, explore, extend
from slimpyomo.kernels.rule_walk import Terrain, Walker, walk

_CONDITIONS = Conditions.build(np.eye(2, dtype=np.bool_))
_BOTH = np.arange(2, dtype=np.int64)


def call_conjunctions() -> None:
    question, best = Question(np.ones(2), np.zeros(0), _CONDITIONS.everyone, _BOTH, 1, 0.0), Best.build(1, 1, 0.0)
    explore(_CONDITIONS, question, Stack.build(question), best, 0, 1, 0.0, 0)
    extend(_CONDITIONS, question, _BOTH[:0], 1, 1.0, best)


def call_walk() -> None:
    costs, zero, rules = np.zeros((1, 2)), np.zeros(1), np.zeros((1, 1), np.int64)
    no = np.zeros(1, np.bool_)
    terrain = Terrain(costs, costs, no, no, costs, costs, zero, zero, zero, _BOTH, _BOTH, 2, 0.0)
    walk(_CONDITIONS, terrain, Walker(rules, _BOTH[1:], zero, np.zeros(1, np.uint64)), 0, 0.0, 1.0, rules)
