"""Starting from a card, resuming a search, and hearing of its progress."""

import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.constraints import Forbid, MaxSize
from slimpyomo.drivers.scores.logistic.start import RiskHeuristics
from slimpyomo.models import riskslim_mip, rule_set_ip, slim_binary_ip
from tests.oracles.rules import all_rule_sets, conditions, loss, noisy_labels
from tests.oracles.scores import feature_rules, random_problem, with_rules


def in_stages(build, **options):
    """Stop at each better card, and resume from a pickle on a model built anew."""
    results, result = [], None
    while result is None or result.status != "optimal":
        reached = np.inf if result is None else result.objective
        result = sp.solve(build(), resume=result, callback=lambda p, reached=reached: p.objective < reached, **options)
        results.append(result := pickle.loads(pickle.dumps(result)))
    return results


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(22))
@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_a_search_in_stages_ends_at_the_optimum(factory, seed, without_starts):
    problem = random_problem(seed, "whole")
    problem.scale = 1.0
    cards = with_rules(problem, feature_rules(problem, seed), seed).cards()
    losses = problem.logistic_loss(cards) if factory is riskslim_mip else problem.error_loss(cards)
    if (best := problem.objectives(cards, losses).min()) == np.inf:
        return
    results = in_stages(lambda: problem.build(factory), n_jobs=1)
    bounds = [result.lower_bound for result in results]
    assert bounds == sorted(bounds)
    assert bounds[-1] <= best + 1e-12
    assert results[-1].objective == pytest.approx(best, rel=1e-6, abs=1e-9)


def test_a_resumed_search_repeats_only_a_start_that_was_cut_short(hard, monkeypatch):
    starts, start = [], RiskHeuristics.start
    monkeypatch.setattr(RiskHeuristics, "start", lambda *arguments: starts.append(1) or start(*arguments))

    def solved(**options):
        starts.clear()
        return sp.solve(riskslim_mip(hard, constraints=[MaxSize(4)]), n_jobs=1, **options), len(starts)

    cut_short, _ = solved(callback=lambda progress: progress.card is not None)
    in_the_tree, again = solved(resume=cut_short, callback=lambda progress: progress.searched > 0)
    assert (cut_short.status, in_the_tree.status, again) == ("interrupted", "interrupted", 1)
    whole, again = solved(resume=in_the_tree)
    assert (whole.status, again) == ("optimal", 0)


def test_a_rule_set_is_resumed():
    X = conditions(1, columns=6)
    y = noisy_labels(X, 1)
    results = in_stages(lambda: rule_set_ip(sp.Dataset(X, y), max_complexity=6))
    assert len(results) > 1
    assert results[-1].loss == pytest.approx(
        min(loss(hits, y, np.ones(40), False) for _, hits in all_rule_sets(X, 5, 6))
    )


def half_searched(data):
    return sp.solve(riskslim_mip(data, constraints=[MaxSize(4)]), callback=lambda progress: progress.searched > 0.3)


def test_a_new_process_goes_on_where_the_tree_was_left(hard, tmp_path):
    first = half_searched(hard)
    (tmp_path / "saved").write_bytes(pickle.dumps((hard, first)))
    script = """
import pickle, sys
import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip
data, first = pickle.load(open(sys.argv[1], "rb"))
result = sp.solve(riskslim_mip(data, constraints=[MaxSize(4)]), resume=first)
print(result.status, result.objective, min(point.searched for point in result.trace if point.searched))
"""
    status, objective, searched = subprocess.check_output([sys.executable, "-c", script, tmp_path / "saved"]).split()
    assert (first.status, status) == ("interrupted", b"optimal")
    assert float(searched) > 0.3
    assert float(objective) == sp.solve(riskslim_mip(hard, constraints=[MaxSize(4)])).objective


@pytest.mark.parametrize("seed", range(8))
def test_a_smaller_gap_searches_what_a_larger_one_dropped(seed, without_starts):
    problem = random_problem(seed, "real")
    problem.scale, cards = 1.0, problem.cards()
    rough = sp.solve(problem.build(riskslim_mip), gap=0.3)
    exact = sp.solve(problem.build(riskslim_mip), resume=rough)
    assert exact.objective == pytest.approx(problem.objectives(cards, problem.logistic_loss(cards)).min(), rel=1e-6)


CHANGES = {
    "a block": lambda X, y: riskslim_mip(sp.Dataset(X, y), constraints=[MaxSize(3)]),
    "a label": lambda X, y: riskslim_mip(sp.Dataset(X, y ^ (y.index == 7)), constraints=[MaxSize(2)]),
    "a weight": lambda X, y: riskslim_mip(sp.Dataset(X, y, sample_weight=1 + (y.index == 7)), constraints=[MaxSize(2)]),
    "the scale": lambda X, y: riskslim_mip(sp.Dataset(X, y), scale=0.999, constraints=[MaxSize(2)]),
    "the ridge": lambda X, y: riskslim_mip(sp.Dataset(X, y), ridge=1e-3, constraints=[MaxSize(2)]),
    "a price": lambda X, y: riskslim_mip(sp.Dataset(X, y), c0=1e-7, constraints=[MaxSize(2)]),
    "the loss": lambda X, y: slim_binary_ip(sp.Dataset(X, y), constraints=[MaxSize(2)]),
    "the family": lambda X, y: rule_set_ip(sp.Dataset(X, y)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_is_not_resumed(small, change):
    first = sp.solve(riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(2)]))
    with pytest.raises(sp.InputError, match="another model"):
        sp.solve(CHANGES[change](*small), resume=first)


def test_a_lazy_rule_that_answers_otherwise_is_not_resumed(small):
    def model(banned):
        built = riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(2)])
        built.rule = sp.LazyConstraint(lambda card: banned not in card.points)
        return built

    first = sp.solve(model("cough"))
    assert sp.solve(model("cough"), resume=first).scorecard == first.scorecard
    with pytest.raises(sp.InputError, match="answered otherwise"):
        sp.solve(model("noise1"), resume=first)


@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip, rule_set_ip])
def test_the_start_card_is_the_first_that_a_callback_sees(small, factory):
    def card_of(result):
        return getattr(result, "scorecard", None) or result.rule_set

    rough, seen = sp.solve(factory(sp.Dataset(*small), constraints=[MaxSize(1)])), []
    result = sp.solve(factory(sp.Dataset(*small)), start=card_of(rough), callback=seen.append)
    with_cards = [progress for progress in seen if progress.card is not None]
    assert with_cards[0].objective == pytest.approx(rough.objective)
    assert with_cards[0].card.features == card_of(rough).features
    assert (with_cards[-1].objective, with_cards[-1].lower_bound) == pytest.approx(
        (result.objective, result.lower_bound)
    )
    assert all(b.objective < a.objective or b.lower_bound > a.lower_bound for a, b in pairwise(seen))


def test_a_start_that_the_model_forbids_is_set_aside(small):
    model = riskslim_mip(sp.Dataset(*small), constraints=[Forbid(["cough"])])
    with pytest.warns(UserWarning, match="does not allow the start card"):
        assert "cough" not in sp.solve(model, start=sp.Scorecard({"cough": 3}, -1)).scorecard.points


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"fever": 1}}, "start must be a card"),
        ({"start": sp.Scorecard({"gout": 1}, 0)}, "'gout', which the model lacks"),
        ({"resume": sp.Scorecard({"fever": 1}, 0)}, "pass it as start="),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_bad_controls_are_named(small, options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.solve(riskslim_mip(sp.Dataset(*small)), **options)


@pytest.mark.parametrize("method", ["auto", "lcpa"])
def test_an_error_in_a_callback_comes_out_and_leaves_no_solution(small, method):
    model = riskslim_mip(sp.Dataset(*small))
    with pytest.raises(ZeroDivisionError):
        sp.solve(model, method=method, callback=lambda progress: progress.card and 1 / 0)
    assert pyo.value(model.loss, exception=False) is None
