"""A score's search, stopped before its first step, and small problems to run its parts on."""

import numpy as np

from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.search import Settings
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.solve import family_of
from slimpyomo.kernels.tree.table import all_rows, view_of
from slimpyomo.linear.linearize import Linearized
from tests.oracles.scores import Rule, random_problem


def search_on(model):
    return ScoreSearch(family_of(model).read(Linearized(model)), Settings(1e-6, 0, 1), Clock(None))


def plain(seed, kind=None, most=4):
    problem = random_problem(seed, kind)
    problem.scale, problem.values = 1.0, dict.fromkeys(problem.values, frozenset(range(-2, 3)))
    problem.rules = [Rule(MaxSize(most), lambda cards: cards.size <= most)]
    return problem


def loss_of(problem, card):
    scores = problem.X.to_numpy() @ card[:-1] + card[-1]
    return np.average(np.logaddexp(0, np.where(problem.y, -scores, scores)), weights=problem.weights)


def whole_view(search):
    return view_of(search.table, all_rows(search.table), np.arange(search.layout.intercept))


def card_at(cards, place):
    return np.append(cards.points.iloc[place], cards.intercept[place])
