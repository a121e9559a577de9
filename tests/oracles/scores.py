"""Small random problems, and their optimum by trying every card. Nothing here computes with the product."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.gdp import Disjunction

import slimpyomo as sp
from slimpyomo import constraints as c


@dataclass
class Cards:
    """Every card, a row each, with what a block may ask about it."""

    points: pd.DataFrame
    intercept: np.ndarray
    scores: np.ndarray
    sources: dict

    def on(self, name):
        lines = [name] if name in self.points else [j for j, source in self.sources.items() if source == name]
        return (self.points[lines] != 0).any(axis=1).to_numpy().astype(int)

    def count(self, names):
        return sum(self.on(name) for name in names)

    @property
    def size(self):
        return self.count(self.points.columns)


@dataclass
class Rule:
    """A block, and the same thing said plainly."""

    block: object
    allows: object = lambda cards: True
    cost: object = lambda cards: 0.0


@dataclass
class Problem:
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    sources: dict
    values: dict
    intercepts: range
    c0: float
    scale: float = 1.0
    rules: list = field(default_factory=list)

    def build(self, factory, **options):
        data = sp.Dataset(self.X, self.y, sample_weight=self.weights, sources=self.sources)
        shape = {"points": self.values, "intercept": (self.intercepts[0], self.intercepts[-1])}
        return factory(data, c0=self.c0, constraints=[rule.block for rule in self.rules], **(shape | options))

    def cards(self):
        grid = np.array(list(itertools.product(*map(sorted, self.values.values()), self.intercepts)), dtype=float)
        totals = np.zeros((len(grid), len(self.X)))
        for j, name in enumerate(self.X):
            totals += np.outer(grid[:, j], self.X[name])
        points = pd.DataFrame(grid[:, :-1], columns=self.X.columns)
        return Cards(points, grid[:, -1], totals + grid[:, -1:], self.sources)

    def logistic_loss(self, cards):
        signs = np.where(self.y, 1, -1)
        return np.logaddexp(0, -signs * self.scale * cards.scores) @ self.weights / self.weights.sum()

    def error_loss(self, cards, positive_weight=1.0, margin=None):
        if margin is None:
            wrong = (cards.scores > 0) != self.y
        else:
            wrong = np.where(self.y, 1, -1) * cards.scores < margin - 1e-10
        return wrong @ (self.weights * np.where(self.y, positive_weight, 2 - positive_weight)) / self.weights.sum()

    def objectives(self, cards, loss):
        """Return each card's objective; infinite where a rule refuses it."""
        total = loss + self.c0 * cards.size
        for rule in self.rules:
            total = np.where(rule.allows(cards), total + rule.cost(cards), np.inf)
        return total


def place_of(cards, scorecard):
    same = cards.intercept == scorecard.intercept
    for name in cards.points:
        same &= cards.points[name].to_numpy() == scorecard.points.get(name, 0)
    (place,) = np.flatnonzero(same)
    return place


def random_problem(seed, kind=None, features=4, rows=40):
    """Draw data with weights, value sets, and now and then a duplicate, complementary or constant column."""
    random = np.random.default_rng(seed)
    kind = kind or random.choice(["binary", "binary", "whole", "real"])
    X = (random.random((rows, features)) < random.uniform(0.2, 0.7, features)).astype(float)
    if kind == "whole":
        X[:, :2] = random.integers(-1, 4, (rows, 2))
    if kind == "real":
        X[:, :2] = np.round(random.normal(size=(rows, 2)), 2) * (random.random((rows, 2)) < 0.8)
    y = (X - X.mean(axis=0)) @ random.normal(0, 2, features) + random.choice([0.05, 1]) * random.logistic(size=rows) > 0
    y[:4] = True, False, True, False
    X[:, -1] = [X[:, -1], X[:, -1], X[:, -2], 1 - X[:, -2], np.ones(rows), np.zeros(rows)][random.integers(6)]
    weights = [np.ones(rows), random.integers(0, 4, rows) * 1.0, random.uniform(0.1, 3, rows)][random.integers(3)]
    weights[:4] = np.maximum(weights[:4], 1)
    names = [f"f{j}" for j in range(features)]
    choices = [set(range(-2, 3))] * 4 + [{0, 1, 2, 3}, {-3, 0, 2}, {-2, 0, 1, 4}, {-1, 1, 2}]
    return Problem(
        X=pd.DataFrame(X, columns=names),
        y=y,
        weights=weights,
        sources=dict(zip(names, ["pair", "pair", *names[2:]], strict=True)),
        values={name: choices[random.integers(len(choices))] for name in names},
        intercepts=range(-4, 5),
        c0=float(random.choice([1e-8, 1e-8, 0.0, 0.02])),
        scale=float(random.choice([1.0, 1.0, 0.5])),
    )


def feature_rules(problem, seed):
    """Return one of each kind of block about features, built-in and hand-written, by name."""
    random = np.random.default_rng(seed)
    a, b, d, e = map(str, random.permutation(problem.X.columns)[:4])
    row = problem.X.iloc[5]
    missing_price = 10 / len(problem.y) * min(p := np.average(problem.y, weights=problem.weights), 1 - p)

    def logic(block):
        m = block.model()
        block.rule = pyo.LogicalConstraint(expr=m.used[a].xor(m.used[b]) | (m.used[d] & ~m.used[e]))

    def disjunction(block):
        m = block.model()
        block.choice = Disjunction(expr=[[m.points[a] >= 1, m.size <= 2], [m.points[b] + m.points[d] <= -1]])

    def own_variable(block):
        m = block.model()
        block.excess = pyo.Var(bounds=(0, 20))
        block.covers = pyo.Constraint(expr=block.excess >= m.points[a] - m.points[b] - 0.5)
        block.cost = pyo.Expression(expr=0.03 * block.excess)

    def parity(block):
        m = block.model()
        block.halves = pyo.Var([0, 1], within=pyo.Integers, bounds=(-9, 9))
        block.even = pyo.Constraint(expr=m.points[a] + m.points[b] == 2 * block.halves[0] + 4 * block.halves[1])

    def rejects(block):
        block.check = sp.LazyConstraint(lambda card: (sum(card.points.values()) + card.intercept) % 3 != 0)

    def pairs_allowed(k):
        others = k.points.drop(columns=a)
        return (others.add(k.points[a], axis=0) <= 1).all(axis=1).to_numpy()

    def lazy_cuts(block):
        m = block.model()
        block.check = sp.LazyConstraint(
            lambda card: [m.points[j] + m.points[a] <= 1 for j in m.FEATURES if j != a and _sum(card, j, a) > 1]
        )

    return {
        "max_size": Rule(c.MaxSize(2), lambda k: k.size <= 2),
        "min_size": Rule(c.MinSize(3), lambda k: k.size >= 3),
        "at_most": Rule(c.AtMost(1, ["pair", "f2"]), lambda k: k.count(["pair", "f2"]) <= 1),
        "at_least": Rule(c.AtLeast(2, [a, b, d]), lambda k: k.count([a, b, d]) >= 2),
        "exactly": Rule(c.Exactly(1, [b, e]), lambda k: k.count([b, e]) == 1),
        "implies": Rule(c.Implies(a, [b, d]), lambda k: 2 * k.on(a) <= k.count([b, d])),
        "either_or": Rule(c.EitherOr([a, b], [d]), lambda k: k.count([a, b]) * k.on(d) == 0),
        "signs": Rule(c.Signs([a], [b]), lambda k: (k.points[a] >= 0) & (k.points[b] <= 0)),
        "require": Rule(c.Require([e]), lambda k: k.on(e) == 1),
        "forbid": Rule(c.Forbid("pair"), lambda k: k.on("pair") == 0),
        "cuts_per_source": Rule(c.MaxCutsPerSource(1), lambda k: k.count(["f0", "f1"]) <= 1),
        "max_sources": Rule(c.MaxSources(1), lambda k: k.count(set(problem.sources.values())) <= 1),
        "prices": Rule(c.Prices({"f2": 0.05, "pair": 0.02}), cost=lambda k: 0.05 * k.on("f2") + 0.02 * k.on("pair")),
        "missing": Rule(c.MissingDataPrice({a: 10}), cost=lambda k: missing_price * k.on(a)),
        "predicts_yes": Rule(c.FixedPrediction(row, True), lambda k: k.scores[:, 5] > 0),
        "predicts_no": Rule(c.FixedPrediction(row, False), lambda k: k.scores[:, 5] <= 0),
        "logic": Rule(logic, lambda k: (k.on(a) != k.on(b)) | (k.on(d) > k.on(e))),
        "disjunction": Rule(
            disjunction, lambda k: ((k.points[a] >= 1) & (k.size <= 2)) | (k.points[b] + k.points[d] <= -1)
        ),
        "own_variable": Rule(own_variable, cost=lambda k: 0.03 * np.maximum(k.points[a] - k.points[b] - 0.5, 0)),
        "parity": Rule(parity, lambda k: (k.points[a] + k.points[b]) % 2 == 0),
        "rejects": Rule(rejects, lambda k: (k.points.sum(axis=1) + k.intercept) % 3 != 0),
        "lazy_cuts": Rule(lazy_cuts, pairs_allowed),
    }


def _sum(card, *names):
    return sum(card.points.get(name, 0) for name in names)


def rate_rules(problem, seed, threshold=0.5):
    """Return one of each block on predictions, by name."""
    y, weights = problem.y, problem.weights
    groups = np.random.default_rng(seed).integers(0, 2, len(y))
    groups[:4] = 0, 0, 1, 1
    terms = {"threshold": threshold}

    def flagged(k):
        return problem.scale * k.scores > np.log(threshold / (1 - threshold))

    def rate(k, among):
        return flagged(k) @ (weights * among) / (weights * among).sum()

    def spread(k, among):
        return abs(rate(k, among & (groups == 0)) - rate(k, among & (groups == 1)))

    def impact(k):
        first, second = rate(k, groups == 0), rate(k, groups == 1)
        return np.minimum(first, second) >= 0.9 * np.maximum(first, second) - 1e-9

    def own(block):
        flags = sp.predictions(block, threshold)
        block.few = pyo.Constraint(expr=sum(flags[:10]) + block.model().size <= 5)

    return {
        "max_fpr": Rule(c.MaxFPR(0.1, **terms), lambda k: rate(k, ~y) <= 0.1 + 1e-9),
        "max_fnr": Rule(c.MaxFNR(0.1, **terms), lambda k: rate(k, y) >= 0.9 - 1e-9),
        "min_tpr": Rule(c.MinTPR(0.95, **terms), lambda k: rate(k, y) >= 0.95 - 1e-9),
        "min_tnr": Rule(c.MinTNR(1.0, **terms), lambda k: rate(k, ~y) <= 1e-9),
        "precision": Rule(
            c.MinPrecision(0.9, **terms),
            lambda k: (
                (flagged(k) @ (weights * (y - 0.9)) >= -1e-9) & (rate(k, True) > 1e-9) & (rate(k, True) < 1 - 1e-9)
            ),
        ),
        "max_flagged": Rule(c.MaxFlagged(0.25, **terms), lambda k: rate(k, True) <= 0.25 + 1e-9),
        "impact": Rule(c.DisparateImpact(groups, 0.9, **terms), impact),
        "opportunity": Rule(c.EqualOpportunity(groups, 0.05, **terms), lambda k: spread(k, y) <= 0.05 + 1e-9),
        "odds": Rule(
            c.EqualizedOdds(groups, 0.1, **terms), lambda k: np.maximum(spread(k, y), spread(k, ~y)) <= 0.1 + 1e-9
        ),
        "own_rate": Rule(own, lambda k: flagged(k)[:, :10].sum(axis=1) + k.size <= 5),
    }


def with_rules(problem, rules, seed):
    """Give a problem the rule that its seed points at, so that seeds cover them all, and up to two others."""
    random, rules = np.random.default_rng(seed), list(rules.values())
    others = [rules[k] for k in random.choice(len(rules), random.integers(3), replace=False)]
    problem.rules = [rules[seed % len(rules)], *others]
    return problem


def check(model, cards, objectives, **options):
    """Solve, and hold the result against every card's objective. Returns the result, or None if there is no card."""
    best = objectives.min()
    try:
        result = sp.solve(model, **({"n_jobs": 1} | options))
    except sp.InfeasibleError:
        assert best == np.inf
        return None
    attained = objectives[place_of(cards, result.scorecard)]
    assert abs(attained - result.objective) <= 1e-9
    assert result.lower_bound <= best + 1e-12
    assert all(point.lower_bound <= best + 1e-12 for point in result.trace)
    assert result.status == "optimal"
    assert attained <= best * (1 + 1e-6) + 1e-9
    return result
