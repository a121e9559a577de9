"""The bound on rule sets from close pairs, against enumeration."""

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.search import Settings
from slimpyomo.drivers.rules import close_pairs
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import read_rule_model
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models import rule_set_hamming_ip, rule_set_ip
from tests.oracles.rules import all_rule_sets, conditions, loss, noisy_labels


@pytest.mark.parametrize("seed", range(24))
def test_no_rule_set_beats_it(seed, monkeypatch):
    monkeypatch.setattr(close_pairs, "_MOST_COMPARISONS", [3e8, 3000][seed % 5 == 0])
    X, random = conditions(seed, rows=300, columns=8), np.random.default_rng(seed)
    y = (X.a & X.b | X.c).to_numpy(bool) if seed % 4 == 0 else noisy_labels(X, seed)
    weights = [np.ones(300), random.uniform(0.2, 3, 300), 1 + 1e-9 * random.random(300)][seed % 3]
    form, is_hamming, most, longest = ("dnf", "cnf")[seed % 7 == 1], seed % 2 == 1, 2 + seed % 5, 1 + seed // 8
    factory, c0 = rule_set_hamming_ip if is_hamming else rule_set_ip, 0.01 * (seed % 6 == 3)
    model = factory(
        sp.Dataset(X, y, sample_weight=weights), max_complexity=most, max_conditions=longest, form=form, c0=c0
    )
    search = RuleSearch(read_rule_model(Linearized(model)), Settings(1e-6, 0, 1), Clock(None))
    by_equal_rows = search.bound
    close_pairs.bound_by_close_pairs(search, Clock(None))
    sets = all_rule_sets(X, longest, most, form)
    best = min(loss(hits, y, weights, is_hamming, form) + c0 * sum(1 + len(r) for r in rules) for rules, hits in sets)
    assert search.bound <= best + 1e-12
    assert search.bound > by_equal_rows or seed % 4 == 0


def test_the_nearest_rows_are_found():
    holds = np.random.default_rng(0).random((90, 150)) < 0.5
    rows, others = np.arange(31), np.arange(31, 90)
    pairs = close_pairs._nearest(pack(holds), rows, pack(~holds), others, 5)
    distances = (holds[:, None] > holds[None, :]).sum(axis=2)
    assert (distances[tuple(pairs.T)].reshape(31, 5) == np.sort(distances[:31, 31:])[:, :5]).all()
    assert len(np.unique(pairs, axis=0)) == len(pairs)
