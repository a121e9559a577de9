"""Every rule, rule set and region of a small problem, by plain enumeration."""

from itertools import combinations

import numpy as np
import pandas as pd


def conditions(seed, rows=40, columns=5):
    random = np.random.default_rng(seed)
    table = random.random((rows, columns)) < random.uniform(0.3, 0.8, columns)
    return pd.DataFrame(table.astype(int), columns=list("abcdefghijklmnopqrstuvwxyz"[:columns]))


def noisy_labels(X, seed):
    random = np.random.default_rng(seed + 1000)
    return ((X.a & X.b) | (X.c & X.d) | (X.b & X.e)).to_numpy(bool) ^ (random.random(len(X)) < 0.2)


def all_rules(X, longest):
    return [rule for length in range(1, longest + 1) for rule in combinations(X.columns, length)]


def inside(X, rule):
    return X[list(rule)].to_numpy(bool).all(axis=1)


def all_rule_sets(X, longest, most_complex, form="dnf"):
    """Yield the rules, and how many of them cover each row, for every set in which no rule absorbs another."""
    rules = all_rules(X, longest)
    covers = [inside(X if form == "dnf" else 1 - X, rule) for rule in rules]

    def grow(chosen, hits, first, room):
        yield chosen, hits
        for k in range(first, len(rules)):
            if len(rules[k]) < room and not any(set(rule) < set(rules[k]) for rule in chosen):
                yield from grow([*chosen, rules[k]], hits + covers[k], k + 1, room - 1 - len(rules[k]))

    yield from grow([], np.zeros(len(X), int), 0, most_complex)


def loss(hits, y, weights, is_hamming, form="dnf"):
    wanted = y if form == "dnf" else ~y
    mistakes = np.where(wanted, hits == 0, hits if is_hamming else hits > 0)
    return weights @ mistakes / weights.sum()
