"""The thesis's accelerators for the 0-1 loss, each against a direct computation."""

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxFPR
from slimpyomo.drivers.scores.boxes import narrowed_box
from slimpyomo.drivers.scores.restate import reduce_data, restate
from slimpyomo.drivers.scores.zero_one.cover import Polisher
from slimpyomo.drivers.scores.zero_one.start import ZeroOneHeuristics
from slimpyomo.drivers.scores.zero_one.tracks import read_tracks
from slimpyomo.models import slim_binary_ip, slim_ip
from slimpyomo.solvers.registry import adapter
from tests.drivers.scores.searches import card_at, plain, search_on
from tests.oracles.scores import rate_rules


@pytest.mark.parametrize("seed", range(10))
def test_local_search_alone_respects_a_rate_block_and_finds_the_optimum(seed):
    problem = plain(seed, "real" if seed % 2 else "whole", most=3)
    problem.rules.append(list(rate_rules(problem, seed).values())[seed % 9])
    search, cards = search_on(problem.build(slim_ip)), problem.cards()
    heuristics = ZeroOneHeuristics(search, read_tracks(search))
    heuristics.start()
    heuristics.anneal(0.1)
    assert search.objective == pytest.approx(problem.objectives(cards, problem.error_loss(cards, margin=0.1)).min())


@pytest.mark.parametrize("seed", range(6))
def test_polishing_solves_a_subset_and_covers_just_that(seed, without_starts):
    problem = plain(seed, "whole")
    problem.rules = [rate_rules(problem, seed)["max_fpr"]]
    search, cards = search_on(problem.build(slim_binary_ip)), problem.cards()
    (cover,) = Polisher(search, ZeroOneHeuristics(search, read_tracks(search))).at_point(
        np.array([1.0, 0, 1, 0, 0]), None
    )
    selected = (cards.points != 0).to_numpy()
    inside = (selected == [True, False, True, False]).all(axis=1)
    assert search.objective == pytest.approx(problem.objectives(cards, problem.error_loss(cards))[inside].min())
    assert ((selected @ cover.coefficients < cover.lower) == inside).all()


def test_data_reduction_fixes_rows_only_as_every_better_card_predicts_them():
    fixed_by_lps = 0
    for seed in range(12):
        problem = plain(seed, "whole")
        problem.values, problem.intercepts = dict.fromkeys(problem.values, frozenset({-1, 0, 1})), range(-1, 2)
        search, cards = search_on(problem.build(slim_binary_ip)), problem.cards()
        objectives = problem.objectives(cards, problem.error_loss(cards))
        search.offer(card_at(cards, np.where(objectives > objectives.min() + 1e-4, objectives, np.inf).argmin()))
        mip = restate(search, narrowed_box(search, search.root, strictly=True))
        box = reduce_data(search, mip).box
        columns = mip.column_of[search.standard_form.width + search.standard_form.data.merged.index]
        flags = (cards.scores[objectives < search.cutoff] > 0)[:, columns >= 0]
        assert ((box[0, columns[columns >= 0]] <= flags) & (flags <= box[1, columns[columns >= 0]])).all()
        fixed_by_lps += (box[0] == box[1]).sum() - (mip.box[0] == mip.box[1]).sum()
    assert fixed_by_lps > 0


def test_the_solver_polishes_under_its_own_name(small):
    search = search_on(slim_binary_ip(sp.Dataset(*small), constraints=[MaxFPR(0.2)]))
    box = search.root.copy()
    box[:, search.layout.selected : search.layout.size] = 1
    assert Polisher(search, ZeroOneHeuristics(search, read_tracks(search))).polish(adapter("highs"), box)
    assert search.steps == ["start", "polishing on highs"]
    assert search.best.values[:5].all()
