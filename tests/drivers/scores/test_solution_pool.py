"""The solution pool against brute force, under any block, and what it says of columns."""

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxSize, MaxSources
from slimpyomo.models import riskslim_mip, slim_binary_ip, survival_mip
from tests.oracles.scores import feature_rules, place_of, random_problem, with_rules


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_it_holds_the_best_card_of_each_of_the_best_sets(factory, seed, request):
    if seed % 2:
        request.getfixturevalue("without_starts")
    problem = random_problem(seed, None if factory is riskslim_mip else ["binary", "whole"][seed % 3 // 2])
    problem.scale, by = 1.0, "sources" if seed % 4 == 3 else "features"
    cards = with_rules(problem, feature_rules(problem, seed), seed).cards()
    loss = problem.logistic_loss(cards) if factory is riskslim_mip else problem.error_loss(cards)
    objectives = problem.objectives(cards, loss)
    names = list(problem.X if by == "features" else set(problem.sources.values()))
    by_set = np.sort(pd.Series(objectives).groupby([cards.on(name) for name in names]).min())
    if by_set[0] == np.inf:
        with pytest.raises(sp.InfeasibleError):
            sp.alternatives(problem.build(factory), 6, by=by)
        return
    results = sp.alternatives(problem.build(factory), 6, by=by, n_jobs=1)
    places = [place_of(cards, result.scorecard) for result in results]
    assert {result.status for result in results} == {"optimal"}
    assert objectives[places] == pytest.approx(by_set[by_set < np.inf][:6], rel=2e-6, abs=1e-9)
    assert len({tuple(cards.on(name)[place] for name in names) for place in places}) == len(results)


@pytest.mark.parametrize("kind", ["free", "survival"])
def test_it_agrees_with_one_solve_for_each_set(small, kind):
    X, y = small
    times = pd.DataFrame({"event": y, "time": 1 + np.arange(200) % 7})

    def model(*blocks):
        if kind == "free":
            return riskslim_mip(sp.Dataset(X, y), scale="free", ridge=1, constraints=[MaxSize(2), *blocks])
        return survival_mip(sp.Dataset(X, times), horizons=[3, 6], ridge=1, constraints=[MaxSize(2), *blocks])

    def just(names):
        return lambda block: [block.model().selected[j] == int(j in names) for j in X]

    sets = {frozenset(pair) for pair in [(), *((a, b) for a in X for b in X)]}
    expected = sorted(sp.solve(model(just(names))).objective for names in sets)
    assert [result.objective for result in sp.alternatives(model(), 8)] == pytest.approx(expected[:8], rel=1e-6)


def test_at_the_time_limit_it_gives_the_best_so_far(hard):
    with pytest.warns(sp.UnprovedWarning, match="0 of 5 are proved"):
        results = sp.alternatives(riskslim_mip(hard, constraints=[MaxSize(8)]), time_limit=1)
    assert [result.objective for result in results] == sorted(result.objective for result in results)
    assert len({frozenset(result.scorecard.points) for result in results}) == 5
    assert {result.status for result in results} == {"time_limit"}


def test_a_copy_stands_in_for_its_column(small):
    X, y = small[0].assign(chills=small[0].fever), small[1]
    model = riskslim_mip(sp.Dataset(X, y), constraints=[MaxSources(3)])
    roles = sp.column_roles(sp.alternatives(model, 2, by="sources"))
    chosen, other = sorted(["fever", "chills"], key=lambda name: -len(roles.at[name, "stand_ins"]))
    assert (roles.at[chosen, "stand_ins"], roles.at[chosen, "cost"]) == ((other,), pytest.approx(0, abs=1e-12))
    assert roles.index[roles["needed"]].tolist() == ["cough", "rash"]
    longer = sp.column_roles(sp.alternatives(model, 20, by="sources"))
    model.selected["rash"].fix(0)
    cost = sp.solve(model).objective - sp.solve(riskslim_mip(sp.Dataset(X, y), constraints=[MaxSources(3)])).objective
    assert longer.loc["rash", ["cost", "least_cost"]].tolist() == pytest.approx([cost, cost], abs=1e-6)
