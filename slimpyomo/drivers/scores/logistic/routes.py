"""The routes to a risk score."""

from functools import cache
from itertools import islice
from typing import cast

import numpy as np

from slimpyomo.drivers.core.feasibility import Completion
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
from slimpyomo.drivers.scores.logistic.point_rules import read_point_rules
from slimpyomo.drivers.scores.logistic.sparse_fit import Sparse, sparse_bounds
from slimpyomo.drivers.scores.logistic.start import NARROW_BEAM, WIDE_BEAM, RiskHeuristics
from slimpyomo.drivers.scores.logistic.twins import earlier_twins
from slimpyomo.drivers.scores.populate import fill_solution_pool
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.logistic.point_rules import PointRules
from slimpyomo.kernels.logistic.strips import MOST_TO_FIT
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import all_rows
from slimpyomo.solvers.base import Solver

_FIRST_LEVELS = 10  # of the beam, before the root's bound
_FIRST_EFFORT, _NEARBY_EFFORT = 3, 40
_EFFORT_BEFORE_WIDENING, _PROBING_EFFORT, _PROBED_SUBSETS = 200, 300, 60
_REJECTIONS_BEFORE_LEVELS = 1000
_MOST_SPARSE_STEPS, _SPARSE_WORK = 100, 1e9  # the second is steps times numbers in the table
_FIRST_SPARSE_STEPS, _GAP_FOR_SPARSE_FIT = 5, 0.3


def _solve(search: ScoreSearch, solver: Solver, method: str) -> None:
    formulation = search.standard_form.formulation
    if formulation.is_scale_free and search.obstacle:
        raise formulation.needs_fixed_scale(f"A model in which {search.obstacle}")
    if method in ("lcpa", "cpa"):  # with no start but that of the improvements
        search.steps.remove("start")
        if "chained_updates" in search.settings.improvements:
            search.bound_loss()
        _finisher(search, solver, method)(search.root)
    elif method != "auto" or search.obstacle:
        heuristics = _start_thoroughly(search, by_column=method == "auto")
        search.fallback_reason = search.obstacle if method == "auto" else ""
        _leave_to_the_solver(search, _finisher(search, solver, method))
        heuristics.swap()
    elif search.settings.wanted.most > 1:
        _fill_pool(search, solver)
    else:
        _prove_best(search, solver)


def _prove_best(search: ScoreSearch, solver: Solver) -> None:
    search.order_twins(earlier_twins(search))
    heuristics, finish = RiskHeuristics(search), _finisher(search, solver, "auto")
    if heuristics.scales.ridge and search.layout.intercept > MOST_TO_FIT:  # the start is slow, and no fit follows it
        search.once("first bound", lambda: _bound_by_sparse_fit(search, heuristics, _FIRST_SPARSE_STEPS))
    # The tree soon betters a rough card. Under a free scale it would first spend long on directions.
    search.once("start", lambda: _start(search, heuristics, WIDE_BEAM if heuristics.is_free else NARROW_BEAM, True))
    _branch_and_bound(search, heuristics, None if heuristics.is_free else finish)
    if heuristics.is_free:
        search.best = search.best and _least_multiple(search, search.best)
    elif _leave_to_the_solver(search, finish):
        heuristics.swap()


def _fill_pool(search: ScoreSearch, solver: Solver) -> None:
    is_free = _start_thoroughly(search).is_free
    tree = _tree_of(search)

    def prove(part: ScoreSearch) -> None:
        finish = None if is_free else _finisher(part, solver, "auto")
        Frontier(part, tree, [part.root], None, finish).run_to_the_end()
        if finish is not None:
            _leave_to_the_solver(part, finish)

    if search.best is None:
        prove(search)
    if search.best is not None:
        fill_solution_pool(search, tree, _start_thoroughly, prove)
        if is_free:
            search.solution_pool.members = [_least_multiple(search, one) for one in search.solution_pool.members]


def _finisher(search: ScoreSearch, solver: Solver, method: str) -> Finish:
    textbook = method if method != "auto" else "lcpa" if solver.lazy_cuts else "cpa"
    cuts = cache(lambda: None if method == "minlp" else Improved(LogisticCuts(search), lambda: search.plain))
    return lambda box: solve_box(search, solver, box, textbook, cuts())


def _leave_to_the_solver(search: ScoreSearch, finish: Finish) -> bool:
    """Return whether there was anything left for it."""
    search.bound_loss()
    if search.is_over:
        return False
    finish(search.root)
    return True


def _start(search: ScoreSearch, heuristics: RiskHeuristics, width: int, by_column: bool) -> bool:
    """Find a first card. Return whether the beam was begun."""
    if search.is_proved:
        return False
    if by_column and is_full_size(search) and search.clock.time_limit:
        start_by_column(search, heuristics)
        if search.best is not None:
            return False
    with search.overtime():
        heuristics.start(width, _FIRST_LEVELS)
    search.find_any_card()
    return True


def _start_thoroughly(search: ScoreSearch, by_column: bool = True) -> RiskHeuristics:
    if _start(search, heuristics := RiskHeuristics(search), NARROW_BEAM, by_column):
        heuristics.grow()
        heuristics.swap()
    return heuristics


def _least_multiple(search: ScoreSearch, card: Completion) -> Completion:
    """Under a free scale the multiples of a card tie. Return the smallest that the model accepts."""
    divisor = int(np.gcd.reduce(card.candidate.astype(np.int64)))
    for multiple in range(1, divisor):
        smaller = search.feasibility.complete(card.candidate / divisor * multiple)
        if smaller is not None and smaller.objective <= card.objective + 1e-13:
            return smaller
    return card


def _tree_of(search: ScoreSearch, with_groups: bool = True) -> Tree:
    table, layout, loss = search.table, search.layout, cast(LogisticLoss, search.loss)
    # The anchored tree, which has no groups, drops the constraints, and so what they say of the points.
    points = read_point_rules(search) if with_groups and not is_full_size(search) else PointRules.none()
    groups, count_constraints = find_groups(table, layout, search.root.shape[1]) if with_groups else (NO_GROUPS, None)
    return Tree(
        "logistic", table, (all_rows(table), loss.strips, loss.scales, groups, points, layout), count_constraints
    )


def _branch_and_bound(search: ScoreSearch, heuristics: RiskHeuristics, finish: Finish | None) -> None:
    if search.is_over:
        return
    tree = _tree_of(search)
    if search.best is not None and is_full_size(search):
        search.once("narrowing", lambda: narrow_the_gap(search, tree, finish))
    frontier = Frontier(search, tree, [search.root], search.settings.shards, finish).go_on("main")
    _alternate_with_heuristics(frontier, heuristics)
    if frontier.is_open and _is_held_by_integrality_alone(search):
        _alternate_with_anchored_tree(frontier)
    frontier.run(rejections=_REJECTIONS_BEFORE_LEVELS)
    # A lazy rule that rejects most cards makes their order matter, so search again under a rising ceiling.
    floor, step = search.feasibility.least_rejected, 2e-3 * abs(search.feasibility.least_rejected) + 1e-6
    while frontier.is_open and floor + step < search.cutoff and step < 1e3:
        search.trial_cutoff, step = floor + step, 1.5 * step
        Frontier(search, tree, [search.root], search.settings.shards, finish).run()
        search.trial_cutoff = np.inf
    frontier.run()


def _alternate_with_heuristics(frontier: Frontier, heuristics: RiskHeuristics) -> None:
    """The root's bound comes first, if it can be fitted. The longer the tree lasts, the more a better card is worth."""
    search, tree = frontier.search, frontier.tree
    is_wide = search.layout.intercept > MOST_TO_FIT

    def bound() -> None:
        _bound_by_sparse_fit(search, heuristics, _MOST_SPARSE_STEPS)

    def look_nearby() -> None:
        heuristics.grow()
        heuristics.swap()
        _search_nearby(search, heuristics, tree)

    def look_widely() -> None:
        if search.searched < 0.5:
            heuristics.start(WIDE_BEAM)
        if search.layout.most_raw_columns < search.layout.raw_columns:
            heuristics.widen()
        probe(search, tree, heuristics.promising_boxes(_PROBED_SUBSETS), _PROBING_EFFORT)
        heuristics.swap()

    if is_wide:
        search.once("sparse fit", bound)
    else:
        frontier.run(_FIRST_EFFORT - frontier.effort, _REJECTIONS_BEFORE_LEVELS)
    if frontier.is_open:
        search.once("nearby", look_nearby)
    if not is_wide:
        frontier.run(_FIRST_EFFORT + _EFFORT_BEFORE_WIDENING - frontier.effort, _REJECTIONS_BEFORE_LEVELS)
    if frontier.is_open and len(search.feasibility.rejected) < _REJECTIONS_BEFORE_LEVELS:
        if search.searched < 0.5:
            search.once("sparse fit", bound)
            if search.best is not None and not heuristics.is_free:
                search.once("exchanges", Exchanges(search, heuristics.scales.least).run)
        search.once("wide beam", look_widely)


def _bound_by_sparse_fit(search: ScoreSearch, heuristics: RiskHeuristics, steps: int) -> None:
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
    for bound in islice(bounds, min(steps, int(_SPARSE_WORK / table.columns.size))):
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
