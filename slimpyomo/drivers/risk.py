"""The routes to a risk score."""

import numpy as np

from slimpyomo.drivers.frontier import Finish, Frontier
from slimpyomo.drivers.outer_loop import solve_box
from slimpyomo.drivers.risk_start import RiskHeuristics
from slimpyomo.drivers.search import Search
from slimpyomo.drivers.tangents import Tangents
from slimpyomo.errors import InputError
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.propagation import Rows, restrict
from slimpyomo.kernels.risk_tree import explore
from slimpyomo.kernels.table import all_rows
from slimpyomo.models.domains import total_ranges
from slimpyomo.models.riskslim import Logistic
from slimpyomo.solvers.base import Solver

_SLICES_BEFORE_PROBING, _PROBING_SLICES, _PROBED_SUBSETS = 200, 300, 60
_REJECTIONS_BEFORE_LEVELS = 1000


def solve_risk(search: Search, solver: Solver, method: str) -> None:
    formulation = search.snapshot.formulation
    assert isinstance(formulation, Logistic)
    if method == "minlp" and search.snapshot.nonlinear_loss is None:
        raise InputError("method='minlp' needs the row loss_is_logistic as it was built. Restore it, or use 'auto'.")
    heuristics = RiskHeuristics(search, formulation.scale)
    heuristics.start()
    search.find_any_card()
    heuristics.swap()
    textbook = method if method != "auto" else "lcpa" if solver.lazy_cuts else "cpa"
    tangents = None if method == "minlp" else Tangents(search, heuristics)

    def finish(box: Floats) -> bool:
        return solve_box(search, solver, box, textbook, tangents)

    if method == "auto" and search.snapshot.is_standard and not search.is_over:
        _screen(search, heuristics, finish)
    if not search.is_over:
        bound_loss(search, formulation)
    if not search.is_over:
        finish(search.root)
        heuristics.swap()


def _screen(search: Search, heuristics: RiskHeuristics, finish: Finish) -> None:
    table, cells = search.table, all_rows(search.table)

    def explore_slice(rows: Rows, stack: Floats, height: int, budget: float) -> tuple[int, bool]:
        return explore(table, cells, rows, search.layout, heuristics.link.scale, stack, height, budget)

    frontier = Frontier(search, explore_slice, finish)
    frontier.run(_SLICES_BEFORE_PROBING, _REJECTIONS_BEFORE_LEVELS)
    if frontier.is_open and len(search.judge.rejected) < _REJECTIONS_BEFORE_LEVELS:
        if search.layout.most_sources < search.layout.sources:
            heuristics.widen()
        frontier.probe(heuristics.promising_boxes(_PROBED_SUBSETS), _PROBING_SLICES)
        heuristics.swap()
        frontier.run(rejections=_REJECTIONS_BEFORE_LEVELS)
    # A lazy rule that rejects most cards makes their order matter, so search again under a rising ceiling.
    floor, step = search.judge.least_rejected, 2e-3 * abs(search.judge.least_rejected) + 1e-6
    while frontier.is_open and floor + step < search.cutoff and step < 1e3:
        search.aspiration, step = floor + step, 1.5 * step
        Frontier(search, explore_slice, finish).run()
        search.aspiration, search.searched = np.inf, 0.0
    frontier.run()


def bound_loss(search: Search, formulation: Logistic) -> None:
    """Bound the loss by the scores that each row can reach with the allowed number of features."""
    root, layout, data = search.root, search.layout, search.snapshot.data
    totals = total_ranges(data.merged.X, root[:, : layout.intercept].T, search.most_features(root))
    least, greatest = formulation.loss_bounds(data, *(totals + root[:, [layout.intercept]]))
    possible = restrict(search.rows, root, layout.loss, least, greatest)
    search.raise_bound(search.least_objective(root) if possible else np.inf)
