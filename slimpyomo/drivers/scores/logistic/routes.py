"""The routes to a risk score."""

from itertools import islice
from typing import cast

import numpy as np

from slimpyomo.drivers.cuts.improvements import Improved
from slimpyomo.drivers.scores.boxes import solve_box
from slimpyomo.drivers.scores.branch_and_bound import Finish, Frontier, probe
from slimpyomo.drivers.scores.family import score_family
from slimpyomo.drivers.scores.logistic.anchoring import AnchoredTree, dependencies
from slimpyomo.drivers.scores.logistic.cuts import LogisticCuts
from slimpyomo.drivers.scores.logistic.exchanges import Exchanges
from slimpyomo.drivers.scores.logistic.full_size import is_full_size, narrow_the_gap, start_by_column
from slimpyomo.drivers.scores.logistic.groups import NO_GROUPS, find_groups
from slimpyomo.drivers.scores.logistic.loss import LogisticLoss
from slimpyomo.drivers.scores.logistic.sparse_fit import Sparse, sparse_bounds
from slimpyomo.drivers.scores.logistic.start import NARROW_BEAM, WIDE_BEAM, RiskHeuristics
from slimpyomo.drivers.scores.logistic.twins import earlier_twins
from slimpyomo.drivers.scores.populate import fill_solution_pool
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.logistic.strips import MOST_TO_FIT
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import all_rows
from slimpyomo.solvers.base import Solver

_FIRST_LEVELS = 10  # of the beam, before the root's bound
_FIRST_EFFORT, _NEARBY_EFFORT = 3, 40
_EFFORT_BEFORE_WIDENING, _PROBING_EFFORT, _PROBED_SUBSETS = 200, 300, 60
_REJECTIONS_BEFORE_LEVELS = 1000
_MOST_SPARSE_STEPS, _SPARSE_WORK = 100, 1e9  # the second is steps times numbers in the table
_GAP_FOR_SPARSE_FIT = 0.3


def _solve(search: ScoreSearch, solver: Solver, method: str) -> None:
    formulation = search.standard_form.formulation
    if formulation.is_scale_free and search.obstacle:
        raise formulation.needs_fixed_scale(f"A model in which {search.obstacle}")
    textbook = method if method != "auto" else "lcpa" if solver.lazy_cuts else "cpa"
    has_tangents = not formulation.is_scale_free and method != "minlp"
    cuts = Improved(LogisticCuts(search), lambda: search.plain) if has_tangents else None

    def finish(box: Floats) -> bool:
        return solve_box(search, solver, box, textbook, cuts)

    if method in ("lcpa", "cpa"):  # with no start but that of the improvements
        search.steps.remove("start")
        if "chained_updates" in search.settings.improvements:
            search.bound_loss()
        finish(search.root)
        return
    uses_tree = method == "auto" and not search.obstacle
    heuristics = _start(search, method, uses_tree)
    if formulation.is_scale_free:
        _branch_and_bound(search, heuristics, None)
        _take_least_multiple(search)
        return
    if uses_tree:
        _branch_and_bound(search, heuristics, finish)
    search.bound_loss()
    if not search.is_over:
        if method == "auto" and not search.fallback_reason:
            search.fallback_reason = search.obstacle
        finish(search.root)
        heuristics.swap()


def _start(search: ScoreSearch, method: str, uses_tree: bool) -> RiskHeuristics:
    is_in_a_series = search.solution_pool is not None and search.solution_pool.wanted > 1
    tree_comes_first = uses_tree and not is_in_a_series
    if tree_comes_first:
        search.order_twins(earlier_twins(search))
    heuristics, by_column = RiskHeuristics(search), method == "auto" and is_full_size(search)
    is_needed = not search.saved_trees and not search.is_proved
    if is_needed and by_column and search.clock.time_limit:
        start_by_column(search, heuristics)
    if is_needed and not (by_column and search.best):
        # The tree soon betters a rough card. Under a free scale it would first spend long on directions.
        width = NARROW_BEAM if method == "auto" and not heuristics.is_free else WIDE_BEAM
        with search.overtime():
            heuristics.start(width, _FIRST_LEVELS)
        if not tree_comes_first:
            heuristics.grow()
        search.find_any_card()
        if not tree_comes_first:
            heuristics.swap()
    if uses_tree and is_in_a_series and search.best is not None and not search.is_over:
        fill_solution_pool(search, _tree_of(search), search.solution_pool)
        search.order_twins(earlier_twins(search))
    return heuristics


def _take_least_multiple(search: ScoreSearch) -> None:
    """Under a free scale the multiples of a card tie. Keep the smallest that the model accepts."""
    if search.best is None:
        return
    points = search.best.candidate
    divisor = int(np.gcd.reduce(points.astype(np.int64)))
    for multiple in range(1, divisor):
        smaller = search.feasibility.complete(points / divisor * multiple)
        if smaller is not None and smaller.objective <= search.objective + 1e-13:
            search.best = smaller
            return


def _tree_of(search: ScoreSearch, with_groups: bool = True) -> Tree:
    table, layout, loss = search.table, search.layout, cast(LogisticLoss, search.loss)
    groups, count_constraints = find_groups(table, layout, search.root.shape[1]) if with_groups else (NO_GROUPS, None)
    return Tree("logistic", table, (all_rows(table), loss.strips, loss.scales, groups, layout), count_constraints)


def _branch_and_bound(search: ScoreSearch, heuristics: RiskHeuristics, finish: Finish | None) -> None:
    if search.is_over:
        return
    tree = _tree_of(search)
    if search.best is not None and is_full_size(search) and not search.saved_trees:
        narrow_the_gap(search, tree, finish)
    frontier = Frontier(search, tree, [search.root], search.settings.shards, finish).go_on("main")
    if frontier.effort <= _EFFORT_BEFORE_WIDENING:
        _alternate_with_heuristics(frontier, heuristics)
    if frontier.is_open and _is_held_by_integrality_alone(search):
        _alternate_with_anchored_tree(frontier)
    frontier.run(rejections=_REJECTIONS_BEFORE_LEVELS)
    # A lazy rule that rejects most cards makes their order matter, so search again under a rising ceiling.
    floor, step = search.feasibility.least_rejected, 2e-3 * abs(search.feasibility.least_rejected) + 1e-6
    while frontier.is_open and floor + step < search.cutoff and step < 1e3:
        search.trial_cutoff, step = floor + step, 1.5 * step
        Frontier(search, tree, [search.root], search.settings.shards, finish).run()
        search.trial_cutoff, search.searched = np.inf, 0.0
    frontier.run()


def _alternate_with_heuristics(frontier: Frontier, heuristics: RiskHeuristics) -> None:
    """The root's bound comes first, if it can be fitted. The longer the tree lasts, the more a better card is worth."""
    search, tree = frontier.search, frontier.tree
    is_wide = search.layout.intercept > MOST_TO_FIT
    if is_wide:
        _bound_by_sparse_fit(search, heuristics)
    else:
        frontier.run(_FIRST_EFFORT, _REJECTIONS_BEFORE_LEVELS)
    if frontier.is_open:
        heuristics.grow()
        heuristics.swap()
        _search_nearby(search, heuristics, tree)
    if not is_wide:
        frontier.run(_EFFORT_BEFORE_WIDENING, _REJECTIONS_BEFORE_LEVELS)
    if frontier.is_open and len(search.feasibility.rejected) < _REJECTIONS_BEFORE_LEVELS:
        if search.searched < 0.5:
            if search.best is not None and not heuristics.is_free:
                Exchanges(search, heuristics.scales.least).run()
            if not is_wide:
                _bound_by_sparse_fit(search, heuristics)
            heuristics.start(WIDE_BEAM)
        if search.layout.most_raw_columns < search.layout.raw_columns:
            heuristics.widen()
        probe(search, tree, heuristics.promising_boxes(_PROBED_SUBSETS), _PROBING_EFFORT)
        heuristics.swap()


def _bound_by_sparse_fit(search: ScoreSearch, heuristics: RiskHeuristics) -> None:
    """Under a free scale, only a ridge makes the size limit bite. The bound is for a single intercept."""
    scales, table = heuristics.scales, search.table
    if (
        (heuristics.is_free and not scales.ridge)
        or len(table.trials)
        or search.gap_at(search.bound) < _GAP_FOR_SPARSE_FIT
    ):
        return
    points = search.root[:, : search.layout.intercept]
    box = scales.most * np.array([np.minimum(points[LOW], 0), np.maximum(points[HIGH], 0)])
    bounds = sparse_bounds(table, Sparse(box, search.most_features(search.root), scales.ridge))
    for bound in islice(bounds, min(_MOST_SPARSE_STEPS, int(_SPARSE_WORK / table.columns.size))):
        search.raise_bound(min(search.least_costs + search.loss_weight * bound, search.cutoff))
        if search.is_over:
            return


def _is_held_by_integrality_alone(search: ScoreSearch) -> bool:
    """Say whether a bound on the loss of cards of any size could nearly close the gap."""
    formulation, best = search.standard_form.formulation, search.best
    if best is None or formulation.is_scale_free or formulation.ridge or search.layout.intercept > MOST_TO_FIT:
        return False
    prices = best.objective - search.loss_weight * best.loss - search.least_costs
    has_room = np.count_nonzero(best.candidate[:-1]) < search.most_features(search.root)
    return bool(has_room and max(prices, 0) < 1e-4 * search.loss_weight * best.loss)


def _alternate_with_anchored_tree(frontier: Frontier) -> None:
    search = frontier.search
    if shifts := dependencies(search.table):
        anchored = AnchoredTree(search, _tree_of(search, with_groups=False), shifts).go_on("anchored")
        while anchored.is_open and frontier.is_open and len(search.feasibility.rejected) < _REJECTIONS_BEFORE_LEVELS:
            anchored.run(_EFFORT_BEFORE_WIDENING)
            frontier.run(_EFFORT_BEFORE_WIDENING / 2, _REJECTIONS_BEFORE_LEVELS)


def _search_nearby(search: ScoreSearch, heuristics: RiskHeuristics, tree: Tree) -> None:
    """Search the cards that keep all of the best one's features, all but one, or all but two, while that helps."""
    dropped = 0
    while search.best is not None and dropped <= 2 and not search.is_over:
        before = search.objective
        probe(search, tree, heuristics.boxes_around_best(dropped), _NEARBY_EFFORT)
        if search.objective < before:
            heuristics.swap()
        dropped = min(dropped + 1, 1 if search.objective < before else 3)


RISK_SCORES = score_family("logistic", LogisticLoss, _solve)
