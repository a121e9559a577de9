"""The routes to a card with the fewest mistakes."""

import math
from functools import partial

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.solution_pool import Wanted
from slimpyomo.drivers.scores.boxes import solve_box
from slimpyomo.drivers.scores.branch_and_bound import Frontier
from slimpyomo.drivers.scores.family import score_family
from slimpyomo.drivers.scores.loss import Loss
from slimpyomo.drivers.scores.populate import fill_solution_pool
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.drivers.scores.zero_one.cover import MOST_CELLS, Polisher
from slimpyomo.drivers.scores.zero_one.start import ZeroOneHeuristics
from slimpyomo.drivers.scores.zero_one.tracks import read_tracks, ready_to_sweep
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH
from slimpyomo.kernels.tree.runs import rows_in_runs
from slimpyomo.kernels.zero_one.zones import Tracks
from slimpyomo.models.parts.formulation import TIE_BREAK
from slimpyomo.solvers.base import Solver

_FIRST_WALK_SECONDS, _LONGEST_WALK_SECONDS = 0.02, 2.5
_MOST_ROWS_FOR_A_SOLVER = 1000
_SOLVERS_SHARE, _EARLY_TRY_SECONDS = 0.2, 30.0
_LEAST_TIE_SECONDS = 5.0
_TIE_WIDTH = 1e-12


class ZeroOneLoss(Loss):
    counting_constraint = "loss_counts_mistakes"


def _solve(search: ScoreSearch, solver: Solver, method: str) -> None:
    """Minimize the objective; then, among equally good cards, any second loss, the size, and the points."""
    has_one_loss = search.standard_form.formulation.second_loss is None
    if search.settings.wanted.most > 1 and method == "auto" and has_one_loss and not search.obstacle:
        _fill_pool(search, solver)
        return
    _minimize(search, solver, method)
    if search.best is not None and search.settings.gap < math.inf:
        _break_ties(search, solver, method)


def _fill_pool(search: ScoreSearch, solver: Solver) -> None:
    pool, tracks = search.solution_pool, read_tracks(search)
    start = partial(_start, tracks=tracks)
    start(search)
    if search.best is None:
        _minimize(search, solver, "auto")
    if search.best is None:
        return
    tree = _tree_of(search, ready_to_sweep(tracks, search))
    fill_solution_pool(search, tree, start, lambda part: _minimize(part, solver, "auto", anneal=False))
    for place, member in enumerate(pool.members):
        box = search.root.copy()
        box[:, pool.columns] = member.values[pool.columns]
        part = search.within(box, math.inf)
        part.best, part.bound = member, member.objective
        _break_ties(part, solver, "auto")
        pool.members[place] = part.best


def _start(search: ScoreSearch, tracks: Tracks) -> ZeroOneHeuristics:
    heuristics = ZeroOneHeuristics(search, tracks)
    with search.overtime():
        heuristics.start()
    search.find_any_card()
    heuristics.anneal(_FIRST_WALK_SECONDS)
    return heuristics


def _break_ties(search: ScoreSearch, solver: Solver, method: str) -> None:
    standard_form, model, stage = search.standard_form, search.standard_form.linearized.model, search
    if standard_form.formulation.second_loss is not None:
        cost = np.zeros(len(standard_form.cost))
        column = standard_form.column_of[model.component(standard_form.formulation.second_loss)]
        cost[column] = 1.0
        stage = _choose_among_ties(search, stage, cost, search.clock, column)
        _minimize(stage, solver, method)
        search.is_tie_open = not stage.is_proved
    cost = np.zeros(len(standard_form.cost))
    magnitudes = [standard_form.column_of[magnitude] for magnitude in model.magnitude.values()]
    cost[magnitudes], cost[standard_form.layout.size] = 1.0, 1.0 + search.root[HIGH, magnitudes].sum()
    clock = search.clock.share(max(_LEAST_TIE_SECONDS, search.clock.elapsed))
    last = _choose_among_ties(search, stage, cost, clock, standard_form.layout.loss)
    _divide_points(last)
    if stage.is_proved and not last.is_over:
        _minimize(last, solver, method, anneal=False)
        _divide_points(last)
    search.is_smallest = stage is search and search.is_proved and last.is_proved
    for chosen in (stage.best, last.best):
        completion = None if chosen is None else search.feasibility.complete(chosen.candidate)
        if completion is not None and completion.objective <= search.objective + _TIE_WIDTH:
            search.best = completion


def _choose_among_ties(
    search: ScoreSearch, before: ScoreSearch, cost: Floats, clock: Clock, loss_column: int
) -> ScoreSearch:
    """Start a search by another cost among the cards that do as well as the best of the one before."""
    assert before.best is not None
    standard_form = before.standard_form.then_minimizing(cost, before.objective + TIE_BREAK / 20)
    if (pool := search.solution_pool).is_searched:  # the card must stay on its set
        standard_form.box = standard_form.box.copy()
        standard_form.box[:, pool.columns] = search.root[:, pool.columns]
    settings = search.settings._replace(gap=min(search.settings.gap, 1e-9), wanted=Wanted())
    stage = ScoreSearch(standard_form, settings, clock, lambda _: search.report())
    stage.layout, stage.steps = stage.layout._replace(loss=loss_column), search.steps
    stage.obstacle = search.obstacle
    stage.offer(before.best.candidate)
    return stage


def _divide_points(search: ScoreSearch) -> None:
    """Offer the best card with its points divided by their common factor, and its intercept rounded both ways."""
    if search.best is not None:
        card = search.best.candidate
        if (factor := math.gcd(*map(int, card[:-1]))) > 1:
            for rounded in (np.ceil, np.floor):
                search.offer(np.append(card[:-1] / factor, rounded(card[-1] / factor)))


def _minimize(search: ScoreSearch, solver: Solver, method: str, anneal: bool = True) -> None:
    if search.is_proved or (search.best is not None and search.is_over):
        return
    tracks = read_tracks(search)
    heuristics = _start(search, tracks) if anneal and not search.saved_trees else ZeroOneHeuristics(search, tracks)
    polisher = Polisher(search, heuristics)
    if method == "auto" and not search.obstacle:
        tracks = ready_to_sweep(tracks, search)
        _branch_and_bound(search, solver, tracks, polisher, heuristics if anneal else None)
    elif anneal:
        heuristics.anneal(min(_LONGEST_WALK_SECONDS, 1e-4 * len(search.table.positive)))
    search.bound_loss()
    if not search.is_over:
        if method == "auto" and not search.fallback_reason:
            search.fallback_reason = search.obstacle
        solve_box(search, solver, search.root, "mip", None if search.obstacle else polisher)


def _tree_of(search: ScoreSearch, tracks: Tracks) -> Tree:
    table, rows = search.table, rows_in_runs(search.table)
    contrast = table.positive * table.negative.sum() - table.negative * table.positive.sum()
    merit = np.abs(table.columns @ contrast) / (table.spread + 1e-12)
    return Tree("zero_one", table, (rows, tracks._replace(costs=tracks.costs.take(rows, axis=2)), merit, search.layout))


def _frontier(search: ScoreSearch, solver: Solver, tracks: Tracks, polisher: Polisher) -> Frontier:
    return Frontier(
        search,
        _tree_of(search, tracks),
        [search.root],
        search.settings.shards,
        finish=lambda box: solve_box(search, solver, box, "mip", None),
        polish=lambda box: polisher.polish(solver, box),
    ).go_on("main")


def _branch_and_bound(
    search: ScoreSearch, solver: Solver, tracks: Tracks, polisher: Polisher, heuristics: ZeroOneHeuristics | None
) -> None:
    """Alternate the tree with annealing, which gets most of the time while the tree looks out of reach.

    On few rows, the end of the time is left to the solver, which may prove more about a large card. On very few,
    it gets an early try too, once subsets start to need it: one IP is then quicker than one for each.
    """
    frontier, may_try_early = _frontier(search, solver, tracks, polisher), len(search.table.positive) <= MOST_CELLS
    few_rows = len(search.table.positive) <= _MOST_ROWS_FOR_A_SOLVER
    reserve = _SOLVERS_SHARE * search.clock.time_limit if few_rows and search.clock.time_limit < math.inf else 0.0
    seconds, slices = 5 * _FIRST_WALK_SECONDS, 100
    while frontier.is_open:
        before = search.searched
        frontier.run(slices)
        if may_try_early and frontier.is_open and len(polisher.covers) > 1:
            may_try_early = False
            solve_box(search, solver, search.root, "mip", polisher, min(search.clock.remaining / 2, _EARLY_TRY_SECONDS))
        within_reach = search.searched - before > (1 - search.searched) * slices / 30_000
        if not within_reach and search.clock.remaining <= reserve:
            return
        objective = search.objective
        if heuristics is not None:
            heuristics.anneal(seconds)
        if search.objective < objective or not within_reach:
            seconds = min(2 * seconds, _LONGEST_WALK_SECONDS)
        else:
            seconds = max(seconds / 2, _FIRST_WALK_SECONDS)
        slices = min(2 * slices, 1000) if within_reach else 100


ZERO_ONE_SCORES = score_family("zero_one", ZeroOneLoss, _solve)
